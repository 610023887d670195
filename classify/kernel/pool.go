package kernel

// MaxPool sets dst to the greatest value of each window. The padding must be smaller than the window.
func MaxPool(dst, src Image, w Window) { pool(dst, src, w, Maximum) }

// AveragePool sets dst to the mean of each window, in which the padding may count as zeros.
func AveragePool(dst, src Image, w Window, countPadding bool) {
	pool(dst, src, w, Add)
	shares := borrow(dst.Channels)
	defer shares.release()
	pixels, last := dst.Pixels(), 0
	for i := range pixels.Rows {
		count := w.Y.Size * w.X.Size
		if !countPadding {
			top, bottom := w.Y.covered(i/dst.Width, src.Height)
			left, right := w.X.covered(i%dst.Width, src.Width)
			count = (bottom - top) * (right - left)
		}
		if count != last {
			for c := range shares.values {
				shares.values[c] = 1 / float32(count)
			}
			last = count
		}
		for pixel, at := pixels.Row(i), 0; at < len(pixel); at += piece {
			MulAdd(pixel[at:min(at+piece, len(pixel))], pixel[at:], shares.values, zeros[:])
		}
	}
}

// pool joins the rows of each window first, as they are long, and then its columns.
func pool(dst, src Image, w Window, join func(dst, a, b []float32)) {
	lines := BorrowImage(Shape{2, src.Width, src.Channels})
	defer lines.Release()
	n, line, joined := src.Channels, lines.Row(0), lines.Row(1)
	// A window at every pixel is a few long calls, which cost less than a short one for each window that is wanted.
	whole := (src.Width - w.X.Size + 1) * n
	inBulk := whole > 0 && n*w.X.Stride <= piece/2
	for y := range dst.Height {
		top, bottom := w.Y.covered(y, src.Height)
		if fold(line, src.Data[top*len(line):], bottom-top, len(line), join); inBulk {
			fold(joined[:whole], line, w.X.Size, n, join)
		}
		row := dst.Row(y)
		for x := range dst.Width {
			if left, right := w.X.covered(x, src.Width); inBulk && right-left == w.X.Size {
				copy(row[x*n:][:n], joined[left*n:])
			} else {
				fold(row[x*n:][:n], line[left*n:], right-left, n, join)
			}
		}
	}
}

// fold sets dst to count stretches of values joined, which begin step apart.
func fold(dst, values []float32, count, step int, join func(dst, a, b []float32)) {
	if count == 1 {
		copy(dst, values)
		return
	}
	join(dst, values, values[step:])
	for i := 2; i < count; i++ {
		join(dst, dst, values[i*step:])
	}
}
