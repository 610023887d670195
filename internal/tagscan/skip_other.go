//go:build !amd64 && !arm64

package tagscan

var skip = skipPortable
