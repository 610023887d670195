package rules

import (
	"slices"
	"strings"

	"github.com/lodger-forensics/lodger/rules/catalog"
)

// Words in the name of a rule, in lower case and between spaces.
const (
	// A rule with one of these is about a suspicion, a packer, a technique or something that is no program.
	notFamilyWords = " susp suspicious anomaly hunt hunting methodology pua pup vuln vulndriver expl exploit exploitation exploitations cve poc " +
		"log forensic forensics artifacts forensicartifacts cert malcert signed pack packed packer packers crypter protector upx vmprotect themida " +
		"obf obfus obfusc obfuscate obfuscated obfuscation encoded technique ttp capability inject injection hollowing reflective bypass " +
		"evasion antivm antidebug unhook syscall syscalls shellcode webshell maldoc doc lnk rtf pdf zip msi script panel eicar " +
		"remoteadmin attacksimulation "
	// After one of these, the one word that is left is the name of a family.
	familyWords = " mal malware rat backdoor trojan ransom ransomware "
	// These say that the other words are the name of a report or a campaign.
	reportWords = " sample samples report related attack attacks campaign operation op "
)

// minGuessed is the shortest word that passes for a family which the catalogue lacks.
const minGuessed = 4

func has(list, word string) bool { return strings.Contains(list, " "+word+" ") }

// Family returns the usual name of the family that the rule names, or "" if it names none.
func (r *Rule) Family(c *catalog.Catalog) string {
	if r.Source == BuiltinSource {
		return ""
	}
	name, stated := r.familyInConvention()
	if !stated {
		// Authors put actors where they mean families, though Malpedia and Elastic do not.
		if name = r.familyInFields(c); isActor(c, name) || catalog.IsGeneric(name) {
			return ""
		}
	}
	if catalog.IsGenericWord(name) || has(notFamilyWords, catalog.Key(name)) {
		return ""
	}
	return c.Name(name)
}

// isActor lets a galaxy's actors outrank its families, but not the built-in ones.
func isActor(c *catalog.Catalog, name string) bool {
	return c.IsActor(name) && catalog.Builtin().Find(name) == nil
}

// familyInConvention reads the rules of Elastic and Malpedia, which state a family or state that there is none.
func (r *Rule) familyInConvention() (name string, stated bool) {
	// "Windows.Trojan.PlugX", but also "Windows.Generic.Threat" and "Linux.Packer.Patched_UPX".
	if parts := strings.SplitN(r.Meta["threat_name"], ".", 3); len(parts) == 3 {
		if category := strings.ToLower(parts[1]); category == "generic" || has(notFamilyWords, category) {
			return "", true
		}
		return parts[2], true
	}
	if id := r.Meta["malpedia_family"]; id != "" {
		return id, true
	}
	if id, ok := catalog.MalpediaID(r.Meta["malpedia_reference"]); ok {
		return id, true
	}
	// "win_agent_tesla_auto"
	platform, rest, _ := strings.Cut(r.Name, "_")
	name, signator := strings.CutSuffix(rest, "_auto")
	return name, signator && (platform == "win" || platform == "elf" || platform == "osx")
}

// familyInFields reads a field that gives one family, or else the rule's name.
func (r *Rule) familyInFields(c *catalog.Catalog) string {
	for _, field := range []string{"malware_family", "malfamily", "family", "malware"} {
		if name := r.Meta[field]; strings.ContainsAny(name, ",/;|") {
			return ""
		} else if name != "" {
			return name
		}
	}
	// "detect PlugX in memory"
	if words := strings.Fields(strings.ToLower(r.Meta["description"])); r.byJPCERT() && len(words) == 4 && words[0] == "detect" && words[3] == "memory" {
		return words[1]
	}
	return r.familyInName(c)
}

func (r *Rule) byJPCERT() bool { return strings.Contains(r.Meta["author"], "JPCERT") }

// familyInName reads names such as MAL_Emotet_Jan20_1 and BlackTech_TSCookie_rat.
func (r *Rule) familyInName(c *catalog.Catalog) string {
	const maxName = 128 // as in YARA's source text
	words := strings.FieldsFunc(strings.ToLower(r.Name[:min(len(r.Name), maxName)]), func(r rune) bool { return r == '_' })
	hasAny := func(list string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return has(list, word) })
	}
	if len(words) == 0 || hasAny(notFamilyWords) {
		return ""
	}
	var names []int // the words that say something
	for i, word := range words {
		if !catalog.IsGeneric(word) && !isActor(c, word) || c.Find(joined(words, i, 2)) != nil {
			names = append(names, i)
		}
	}
	// Later words describe the rule, and a large catalogue has a family for many a plain word.
	var known []string
	for _, i := range names[:min(2, len(names))] {
		for count := 3; count > 0; count-- {
			if family := c.Find(joined(words, i, count)); family != nil {
				known = append(known, family.Name)
				break
			}
		}
	}
	switch known = slices.Compact(known); {
	case len(known) == 1:
		return known[0]
	case len(known) > 1 || len(names) == 0 || hasAny(reportWords) || describes(words[names[0]]):
	case r.byJPCERT() && names[0] == 1:
		return words[1]
	case len(names) == 1 && len(words[names[0]]) >= minGuessed && slices.ContainsFunc(words[:names[0]], func(word string) bool { return has(familyWords, word) }):
		return words[names[0]]
	}
	return ""
}

// describes reports whether a word, such as "pythondownloader" or "amsibypass", says what a program does rather than which it is.
func describes(word string) bool {
	for i := 2; i < len(word)-2; i++ {
		if catalog.IsGeneric(word[:i]) && catalog.IsGeneric(word[i:]) {
			return true
		}
	}
	return slices.ContainsFunc(strings.Fields(notFamilyWords), func(marker string) bool { return len(marker) >= 6 && strings.Contains(word, marker) })
}

// joined returns count words from the i-th on, or "" if there are not as many.
func joined(words []string, i, count int) string {
	if i+count > len(words) {
		return ""
	}
	return strings.Join(words[i:i+count], "")
}
