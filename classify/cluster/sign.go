package cluster

import (
	"github.com/lodger-forensics/lodger/classify/sketch"
)

// signatureSize measures a similarity to within about 0.03, in 1 KB.
const signatureSize = 256

// Sign describes a payload for Group. It goes by the x86 code, as tables and buffers
// differ between any two builds or dumps, and by everything if there is little of that.
func Sign(payload []byte) sketch.Signature {
	const minCode, minCodeShare = 2048, 0.1
	code := sketch.Code(payload)
	if len(code) < minCode || float64(len(code)) < minCodeShare*float64(len(payload)) {
		code = payload
	}
	return sketch.Make(code).Signature(signatureSize)
}
