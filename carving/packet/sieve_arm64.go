package packet

func skip(data []byte) int {
	at := skipNEON(data)
	return at + skipPortable(data[at:])
}

// skipNEON returns the start of the block in which skipPortable stops, or the end of the last whole block.
//
//go:noescape
func skipNEON(data []byte) int
