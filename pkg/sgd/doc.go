// Package sgd minimises any smooth objective by gradient descent, SGD and their variants,
// and states the classical bounds on their convergence.
//
// An [Optimizer] joins three choices: an [Oracle] estimates the gradient g, a [Schedule] gives the
// step size γ, and a [Method] moves x. The plain method is x ← x − γg. A step allocates nothing.
// Oracles, methods and optimisers hold state: give each run its own.
package sgd
