// Package source holds the CUDA kernels and the PTX that is compiled from them.
package source

import "embed"

//go:generate ./generate

// PTX is loaded by the driver, which compiles it for the GPU.
//
//go:embed kernels.ptx
var PTX string

// Files is the source, for tests to compile for the host.
//
//go:embed *.h kernels.cu
var Files embed.FS
