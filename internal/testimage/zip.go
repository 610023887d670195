package testimage

import (
	"archive/zip"
	"bytes"
	"maps"
	"slices"
)

// Zip packs files, by name, without a password.
func Zip[Data string | []byte](files map[string]Data) []byte {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed) // a buffer cannot fail
	for _, name := range slices.Sorted(maps.Keys(files)) {
		member, _ := writer.Create(name)
		_, _ = member.Write([]byte(files[name]))
	}
	_ = writer.Close()
	return packed.Bytes()
}
