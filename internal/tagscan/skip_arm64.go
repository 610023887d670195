package tagscan

//go:noescape
func skip(data []byte, tags *Scanner) int
