package virustotal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/internal/testenv"
	"github.com/lodger-forensics/lodger/rules/catalog"
	"github.com/lodger-forensics/lodger/rules/virustotal"
)

const engines = `{"ESET-NOD32": {"engine_name": "ESET-NOD32", "result": "a variant of Win32/Korplug.A"}, "Bkav": {"result": null},
	"Microsoft": {"result": "Backdoor:Win32/Plugx.X!dha"}, "TrendMicro": {"result": "BKDR_PLUGX.SMT"}}`

var forms = []string{
	`{"sha256": "AB", "response_code": 1, "scans": %s}`,
	`{"response_code": 200, "results": {"sha256": "ab", "response_code": 1, "scans": %s}}`,
	`{"data": {"type": "file", "attributes": {"sha256": "ab", "last_analysis_results": %s}}}`,
	`{"data": [{"attributes": {"last_analysis_results": %s}}]}`,
	`{"attributes": {"last_analysis_results": %s}}`,
	` [{"_id": "ab", "last_analysis_results": %s}]`,
	`{"data": {"type": "analysis", "attributes": {"results": %s}}}`,
}

func TestEveryFormGivesTheSameLabel(t *testing.T) {
	for _, form := range forms {
		plain := fmt.Sprintf(form, engines)
		wide := testenv.UTF16(plain)
		for _, saved := range []string{plain, wide, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n") + "\r\n"} {
			report, err := virustotal.Parse([]byte(saved))
			if err != nil {
				t.Fatalf("%s: %v", form, err)
			}
			if name, count := report.Family(catalog.Builtin()); name != "plugx" || count != 3 || strings.Contains(form, "sha256") != (report.SHA256 == "ab") {
				t.Errorf("%s: %s by %d, %+v", form, name, count, report)
			}
		}
		if _, err := virustotal.Parse([]byte(plain[:len(plain)-2])); err == nil || errors.Is(err, virustotal.ErrOther) {
			t.Errorf("%s, cut short: %v", form, err)
		}
	}
	for _, other := range []string{"", `{"behavior": {}}`, `{"virustotal": {"scans": {"a": {"result": "b"}}}}`, `{"error": {"code": "NotFoundError"}}`} {
		if _, err := virustotal.Parse([]byte(other)); !errors.Is(err, virustotal.ErrOther) {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestSeveralVendorsMustAgree(t *testing.T) {
	for labels, want := range map[string]string{
		"a=Trojan.Emotet b=W32/Emotet.A":                                                                  "",
		"a=Trojan.Emotet b=W32/Emotet.A c=Emotet-FX!1234":                                                 "emotet",
		"BitDefender=Trojan.Emotet.1 GData=Trojan.Emotet.1 Emsisoft=Trojan.Emotet.1 c=Emotet":             "",
		"a=Trojan.Generic.1 b=Trojan.GenericKD.2 c=Trojan.GenericKD.3 d=Trojan.GenericKDZ e=GenericKD":    "",
		"a=Malicious_(high) b=malicious.high.ml c=Unsafe.High d=W32/Injector e=Injector.A f=Win.Injector": "",
		"a=Emotet b=Emotet c=Emotet d=Trickbot e=Trickbot f=Trickbot":                                     "",
		"a=Trojan.Win64.Cobalt.Strike b=CobaltStrike.A c=Backdoor/CobaltStrike":                           "cobaltstrike",
		"a=Trojan.Newbird.A b=W32/NewBird c=TROJ_NEWBIRD.X d=Emotet":                                      "newbird",
		"a=Murkier.Emotet b=Murkier.Emotet c=Murkier.Emotet d=Murkier":                                    "emotet",
	} {
		report := virustotal.Report{Labels: map[string]string{}}
		for pair := range strings.FieldsSeq(labels) {
			engine, label, _ := strings.Cut(pair, "=")
			report.Labels[engine] = label
		}
		if got, _ := report.Family(catalog.Builtin()); got != want {
			t.Errorf("%s: %q, want %q", labels, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, form := range forms {
		f.Add(fmt.Appendf(nil, form, engines))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		if report, err := virustotal.Parse(saved); err == nil {
			if name, count := report.Family(catalog.Builtin()); name != "" && (count < 3 || count > len(report.Labels)) {
				t.Errorf("%q by %d of %d", name, count, len(report.Labels))
			}
		}
	})
}
