// Command asmgen writes Lodger's vector kernels. It is a module of its own, so
// that users do not download avo. Run `go generate` in this folder.
package main

import (
	"flag"
	"log"

	"github.com/mmcloughlin/avo/build"
)

//go:generate go run . -kernels picture -out ../../classify/picture/kernels_amd64.s
//go:generate go run . -kernels kernel -out ../../classify/kernel/kernels_amd64.s
//go:generate go run . -kernels tagscan -out ../tagscan/skip_amd64.s
//go:generate go run . -kernels packet -out ../../carving/packet/sieve_amd64.s

var kernels = map[string][]func(){
	"tagscan": {skipToTag},
	"packet":  {skipToHeader},
	"kernel":  {networkKernels},
	"picture": {slideDisks, lbpCodes},
}

func main() {
	name := flag.String("kernels", "", "the package whose kernels to write")
	flag.Parse()
	if kernels[*name] == nil {
		log.Fatalf("no kernels for %q", *name)
	}
	for _, kernel := range kernels[*name] {
		kernel()
	}
	build.Generate()
}
