package testenv

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Hex is a number that JSON has as a hex string.
type Hex uint64

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hex) UnmarshalText(text []byte) error {
	value, err := strconv.ParseUint(string(text), 0, 64)
	*h = Hex(value)
	return err
}

// Planted is an injection, or a look-alike, in a WindowsHost.
type Planted struct {
	Technique        string
	PID              uint64
	Address, Payload Hex
}

// WindowsHost is a synthetic image from an independent generator, with its truth file.
type WindowsHost struct {
	Name, Image string
	Expected    string // the prefix of the files with Volatility's JSON
	Kernel      struct {
		GUID      string
		Build     uint64
		Base, DTB Hex
		Swizzle   Hex `json:"swizzle_mask"`
	}
	Processes []struct {
		PID, PPID            uint64
		Name, State, Cmdline string
		Threads              []struct {
			TID   uint64
			Start Hex
		}
		Modules []struct {
			Path string
			Base Hex
			Size uint64
		}
		VADs [][4]any
	}
	Planted, Benign []Planted
	PageSamples     []struct {
		State, SHA256 string
		PID           uint64
		Address       Hex
	} `json:"page_samples"`
	Damage []struct {
		PID         uint64
		Unreachable []string
	}
}

// Unreachable reports whether damage has cut a VAD out of its tree.
func (h WindowsHost) Unreachable(pid uint64, start string) bool {
	for _, damage := range h.Damage {
		if damage.PID == pid && slices.Contains(damage.Unreachable, start) {
			return true
		}
	}
	return false
}

// WindowsHosts returns the Windows images in LODGER_DATA.
func WindowsHosts(t testing.TB) (hosts []WindowsHost) {
	t.Helper()
	expected := Untar(t, Outside(t, "windows/images/expected.tar.xz"))
	images, err := filepath.Glob(Outside(t, "windows/images/*.zst"))
	if len(images) == 0 {
		t.Fatal("no Windows images", err)
	}
	for _, image := range images {
		name, _, _ := strings.Cut(filepath.Base(image), ".")
		host := WindowsHost{Name: name, Image: image, Expected: filepath.Join(expected, name)}
		if err := json.Unmarshal(Read(t, host.Expected+".truth.json"), &host); err != nil {
			t.Fatal(err)
		}
		hosts = append(hosts, host)
	}
	return hosts
}
