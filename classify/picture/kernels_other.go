//go:build !amd64 && !arm64

package picture

var codes, slide = codesPortable, slidePortable
