package picture

import (
	"bytes"
	"encoding/json"
	"image"
	"image/color"
	"image/png"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/lodger-forensics/lodger/internal/entropy"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

func TestMatchesScikitImage(t *testing.T) {
	for _, name := range []string{"tiny", "dll", "mixed"} {
		t.Run(name, func(t *testing.T) {
			base := testenv.Outside(t, "render/"+name)
			got := Draw(testenv.Read(t, base+".bin"))
			want, err := png.Decode(bytes.NewReader(testenv.Read(t, base+".png")))
			if err != nil || want.Bounds().Dx() != got.Side {
				t.Fatalf("side %d against %v: %v", got.Side, want.Bounds(), err)
			}
			offByOne := 0
			for i := range got.Red {
				c := color.NRGBAModel.Convert(want.At(i%got.Side, i/got.Side)).(color.NRGBA)
				if c.R != got.Red[i] || c.B != got.Blue[i] || math.Abs(float64(c.G)-float64(got.Green[i])) > 1 {
					t.Fatalf("pixel %d is %d %d %d, want %v", i, got.Red[i], got.Green[i], got.Blue[i], c)
				}
				if c.G != got.Green[i] {
					offByOne++
				}
			}
			var reference struct{ LBP []float64 }
			if err := json.Unmarshal(testenv.Read(t, base+".json"), &reference); err != nil {
				t.Fatal(err)
			}
			worst := 0.0
			for bin, share := range got.LBP() {
				worst = max(worst, math.Abs(share-reference.LBP[bin]))
			}
			t.Logf("green off by one in %d of %d pixels; worst LBP bin off by %.6f", offByOne, len(got.Red), worst)
			if offByOne*10000 > len(got.Red) || !(worst <= 0.002) {
				t.Fail()
			}
		})
	}
}

func TestGreenIsTheEntropyOfTheClippedDisk(t *testing.T) {
	random := testenv.Random(1)
	for _, side := range []int{0, 1, 2, 9, 21, 22, bandRows + 13} {
		grid := testenv.Noise(random, side*side)
		for i := range grid {
			grid[i] %= byte(1 + i/97%200)
		}
		green := Draw(grid).Green
		for i := range grid {
			var disk []byte
			for y := max(0, i/side-radius); y <= min(side-1, i/side+radius); y++ {
				for x := max(0, i%side-radius); x <= min(side-1, i%side+radius); x++ {
					if dx, dy := x-i%side, y-i/side; dx*dx+dy*dy <= radius*radius {
						disk = append(disk, grid[y*side+x])
					}
				}
			}
			if want := byte(greenScale*entropy.Of(disk) + 1e-9); green[i] != want {
				t.Fatalf("side %d, byte %d: green %d, want %d", side, i, green[i], want)
			}
		}
	}
}

func TestBlueOfThePublishedExample(t *testing.T) {
	if blue := Draw([]byte{0xb7}).Blue[0]; blue != 48 {
		t.Errorf("0xB7 gives %d, want 48", blue)
	}
}

func TestLBPKernelEqualsItsPortableTwin(t *testing.T) {
	random := testenv.Random(2)
	const width, stride = 4 * lanes, 4*lanes + 2*lbpRadius + 1
	var points [lbpPoints]samplePoint
	for i, point := range circle() {
		points[i] = point.samplePoint
		points[i].offset = int64(point.row*stride + point.column)
	}
	for _, levels := range []uint32{1, 2, 3, 256} {
		band := make([]uint32, stride*(2*lbpRadius+2))
		for i := range band {
			band[i] = 255 - random.Uint32N(levels) | (255-random.Uint32N(levels))<<16
		}
		got, want := make([]uint32, width), make([]uint32, width)
		codes(got, band, stride, &points)
		codesPortable(want, band, stride, &points)
		if !slices.Equal(got, want) {
			t.Errorf("%d levels: %x, want %x", levels, got, want)
		}
	}
}

func encode(t testing.TB, img image.Image) []byte {
	var file bytes.Buffer
	if err := png.Encode(&file, img); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestPicturesStandForTheirBytes(t *testing.T) {
	data := testenv.Noise(testenv.Random(3), 40*40)
	var own bytes.Buffer
	if err := Draw(data).WritePNG(&own); err != nil {
		t.Fatal(err)
	}
	grey, inColour := image.NewGray(image.Rect(0, 0, 32, 50)), image.NewNRGBA(image.Rect(0, 0, 32, 50))
	for i, b := range data {
		grey.Pix[i] = b
		copy(inColour.Pix[4*i:], []byte{b, b, b, 0xff})
	}
	for name, file := range map[string][]byte{"own": own.Bytes(), "grey": encode(t, grey), "grey as RGB": encode(t, inColour)} {
		if got, err := BytesOf(file); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
	inColour.Pix[0]++
	if _, err := BytesOf(encode(t, inColour)); err == nil {
		t.Error("an ordinary colour picture was taken for bytes")
	}
}

func FuzzBytesOf(f *testing.F) {
	f.Add(encode(f, image.NewGray(image.Rect(0, 0, 3, 3))))
	f.Add(encode(f, image.NewNRGBA(image.Rect(0, 0, 3, 3))))
	f.Fuzz(func(t *testing.T, file []byte) {
		if data, err := BytesOf(file); err == nil && len(data) > maxPixels {
			t.Errorf("%d bytes", len(data))
		}
	})
}

// benchmarkInput is the file that LODGER_BENCH_INPUT names, or the start of the test binary.
func benchmarkInput(b *testing.B) []byte {
	if path := os.Getenv("LODGER_BENCH_INPUT"); path != "" {
		return testenv.Read(b, path)
	}
	return testenv.Read(b, os.Args[0])[:1<<20]
}

func BenchmarkDraw(b *testing.B) {
	data := benchmarkInput(b)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Draw(data)
	}
}

func BenchmarkLBP(b *testing.B) {
	data := benchmarkInput(b)
	p := Draw(data)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		p.LBP()
	}
}

func TestEntropyKernelEqualsItsPortableTwin(t *testing.T) {
	const side, stride = 40, diameter + 40 + radius
	grid := testenv.Noise(testenv.Random(4), side*side)
	for i := range grid {
		grid[i] &= 0x87
	}
	band := make([]uint16, stride*(diskRows+2*radius))
	padBand(band, stride, grid, side, -3)
	var start disks
	for row := range start {
		start[row][outside] = diskArea
	}
	got, want, counts := make([]step, radius+side), make([]step, radius+side), start
	slide(got, band, stride, &counts, &tables().rise)
	slidePortable(want, band, stride, &start, &tables().rise)
	if !slices.Equal(got, want) || counts != start {
		t.Errorf("%v, want %v", got, want)
	}
}
