// Package calibration checks that stated errors hold. It has only tests.
//
// They draw random experiments, run each as the coordinator does, and set every value and its error against an oracle
// that shares no numerics with the product. A few experiments run under go test, and bench/calibrate runs hundreds.
// Other tests set the deviations that the limit predicts against the scatter of seeds, and bench/scatter runs them all.
// docs/accuracy.md has the method and the results.
package calibration
