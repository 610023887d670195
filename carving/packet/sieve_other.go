//go:build !amd64 && !arm64

package packet

var skip = skipPortable
