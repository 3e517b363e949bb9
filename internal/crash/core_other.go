//go:build !unix

package crash

func forbidCoreFiles() {}
