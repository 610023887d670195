package table

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lodger-forensics/lodger/internal/disasm"
	"github.com/lodger-forensics/lodger/internal/text"
	"github.com/lodger-forensics/lodger/memimage"
	"github.com/lodger-forensics/lodger/plugins"
)

const hexDumpWidth = 16

// appendText spells a cell as Volatility's text renderers do.
func appendText(out []byte, cell any) []byte {
	switch v := cell.(type) {
	case string:
		return append(out, text.Printable(v)...)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case uint32:
		return appendText(out, uint64(v))
	case uint64:
		return strconv.AppendUint(out, v, 10)
	case float64:
		return strconv.AppendFloat(out, v, 'g', -1, 64)
	case plugins.Hex:
		return strconv.AppendUint(append(out, "0x"...), uint64(v), 16)
	case memimage.Addr:
		return appendText(out, plugins.Hex(v))
	case bool:
		if v {
			return append(out, "True"...)
		}
		return append(out, "False"...)
	case time.Time:
		return v.UTC().AppendFormat(out, "2006-01-02 15:04:05.000000 UTC")
	case plugins.Absent:
		if v == plugins.NotApplicable {
			return append(out, "N/A"...)
		}
		return append(out, '-')
	case plugins.HexBytes:
		return appendHexDump(out, v)
	case plugins.Code:
		for _, line := range disasm.Lines(v.Bytes, v.Address, v.Bits) {
			out = fmt.Appendf(out, "\n%#x:\t%s\t%s", line.Address, line.Mnemonic, line.Operands)
		}
		return out
	}
	return fmt.Append(out, cell)
}

func appendHexDump(out, data []byte) []byte {
	for line := range slices.Chunk(data, hexDumpWidth) {
		shown := slices.Clone(line)
		for i, b := range shown {
			if b < ' ' || b > '~' {
				shown[i] = '.'
			}
		}
		out = fmt.Appendf(out, "\n%-*s%-*s", 3*hexDumpWidth, fmt.Sprintf("% x", line), hexDumpWidth, shown)
	}
	return out
}
