package picture

//go:noescape
func codes(patterns, band []uint32, stride int, points *[lbpPoints]samplePoint)

//go:noescape
func slide(steps []step, band []uint16, stride int, counts *disks, rise *[512]int64)
