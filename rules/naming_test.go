package rules

import (
	"testing"

	"github.com/lodger-forensics/lodger/rules/catalog"
)

func TestFamilyOfARule(t *testing.T) {
	const jpcert, malpedia = "JPCERT/CC Incident Response Group", "https://malpedia.caad.fkie.fraunhofer.de/details/"
	for _, c := range []struct{ name, field, value, want string }{
		{"r", "malpedia_reference", malpedia + "win.agent_tesla", "agenttesla"},
		{"r", "malpedia_reference", malpedia + "win.winnti", "winnti"},
		{"r", "malpedia_reference", malpedia + "win.unidentified_041", ""},
		{"win_9002_auto", "", "", "9002"},
		{"r", "threat_name", "Windows.Trojan.Qbot", "qakbot"},
		{"r", "threat_name", "Linux.Ransomware.Newcomer", "newcomer"},
		{"r", "threat_name", "Windows.Trojan.Generic", ""},
		{"r", "threat_name", "Windows.Generic.Threat", ""},
		{"r", "threat_name", "Windows.Packer.ScrubCrypt", ""},
		{"r", "threat_name", "Windows.Shellcode.Rdi", ""},
		{"r", "threat_name", "Windows.VulnDriver.Asio", ""},
		{"r", "family", "Korplug", "plugx"},
		{"r", "family", "Turla", ""},
		{"r", "malware", "One / Another", ""},
		{"malware_Newcomer_strings", "author", jpcert, "newcomer"},
		{"Lazarus_Newcomer_AES", "author", jpcert, "newcomer"},
		{"Lazarus_packer_code", "author", jpcert, ""},
		{"Kimsuky_downloader_pe", "author", jpcert, ""},
		{"malware_shellcode_hash", "author", jpcert, ""},
		{"MAL_Emotet_Jan20_1", "", "", "emotet"},
		{"APT_MAL_LNX_Newcomer_Oct24", "", "", "newcomer"},
		{"HKTL_Cobalt_Strike_Beacon_Strings", "", "", "cobaltstrike"},
		{"MAL_Agent_Tesla", "", "", "agenttesla"},
		{"APT_Winnti_MAL_Dec19", "", "", ""},
		{"MAL_Emotet_TrickBot_Loader", "", "", ""},
		{"SUSP_Mimikatz_Keywords", "", "", ""},
		{"MAL_Backdoor_DLL_Nov23_1", "", "", ""},
		{"MAL_Process_Hollowing", "", "", ""},
		{"MAL_AmsiBypass_May25", "", "", ""},
		{"MAL_PythonDownloader", "", "", ""},
		{"MAL_SomeCampaign_Sample_3", "", "", ""},
		{"UPX_Packed", "", "", ""},
		{"my_rule", "", "", ""},
		{"_", "", "", ""},
	} {
		rule := Rule{Name: c.name, Meta: map[string]string{c.field: c.value}}
		if got := rule.Family(catalog.Builtin()); got != c.want {
			t.Errorf("%s with %s %q names %q, want %q", c.name, c.field, c.value, got, c.want)
		}
	}
}

func FuzzFamily(f *testing.F) {
	f.Add("MAL_Agent_Tesla_Jan20", "")
	f.Add("win_9002_auto", "Windows.Trojan.Qbot")
	f.Add("malware_A_b", "JPCERT/CC Incident Response Group")
	f.Fuzz(func(t *testing.T, name, value string) {
		for _, field := range []string{"malpedia_reference", "threat_name", "family", "malware", "author"} {
			rule := Rule{Name: name, Meta: map[string]string{field: value}}
			if got := rule.Family(catalog.Builtin()); got != "" && !catalog.Builtin().Same(got, catalog.Builtin().Name(got)) {
				t.Errorf("%q with %s %q names %q, which is not its own family", name, field, value, got)
			}
		}
	})
}
