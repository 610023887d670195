package markov_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lodger-forensics/lodger/classify/markov"
	"github.com/lodger-forensics/lodger/internal/testenv"
)

var methods = []markov.Method{markov.Default, markov.Classic}

func train(t testing.TB, method markov.Method, text string) *markov.Model {
	t.Helper()
	model, err := markov.Train(method, text)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func randomWords(seed uint64, letters string, length, n int) (words []string) {
	random, from := testenv.Random(seed), []rune(letters)
	for range n {
		word := make([]rune, length)
		for i := range word {
			word[i] = from[random.IntN(len(from))]
		}
		words = append(words, string(word))
	}
	return words
}

func shareRandom(model *markov.Model, kind markov.Kind, names []string) float64 {
	count := 0
	for _, name := range names {
		if model.Random(name, kind) {
			count++
		}
	}
	return float64(count) / float64(len(names))
}

func TestPublishedExamples(t *testing.T) {
	for _, method := range methods {
		if model := markov.Embedded(method); model.Random("powershell", markov.Guess) || !model.Random("hjgkdurhdrz", markov.Guess) || model.Random("xkcd", markov.Guess) {
			t.Errorf("%s misjudges them", method)
		}
	}
}

func TestClassicFollowsItsFormula(t *testing.T) {
	// After "ab" come c twice and d once; after "bc", a space and a; after "ca", b.
	model, unseen := train(t, markov.Classic, "Abc, abcab-d"), math.Log(1e-6)
	for word, sum := range map[string]float64{"abcab": math.Log(2.0/3) + math.Log(0.5), "ABD9xy": math.Log(1.0/3) + 2*unseen} {
		if got, want := model.Score(word, markov.Name), 5*unseen/2.5-sum; !(math.Abs(got-want) <= 1e-4) {
			t.Errorf("%s scores %v, not %v", word, got, want)
		}
	}
}

func TestStylesOfRandomName(t *testing.T) {
	for _, letters := range []string{"abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrstuvwxyz0123456789", "0123456789abcdef"} {
		for _, kind := range []markov.Kind{markov.Domain, markov.Name} {
			if share := shareRandom(markov.Embedded(markov.Default), kind, randomWords(1, letters, 14, 500)); share < 0.95 {
				t.Errorf("%.2f of the %ss made of %s are caught", share, kind, letters)
			}
		}
	}
}

func TestOnlyTheChosenPartIsJudged(t *testing.T) {
	model := markov.Embedded(markov.Default)
	for _, same := range [][]string{
		{"qzkvjwpf.com", "WWW.QZKVJWPF.co.uk.", "hxxp://qzkvjwpf[.]net:81/index.php", "qzkvjwpf.duckdns.org", ` "qzkvjwpf.ru"`},
		{"qzkvjwpf", `C:\Windows\QzKvJwPf.exe`, "/usr/bin/qzkvjwpf", "update_qzkvjwpf.dll"},
		{"", "123456789012", "---", "пример.рф", "xn--e1afmkfd.xn--p1ai"},
	} {
		for _, name := range same {
			if got, want := model.Score(name, markov.Guess), model.Score(same[0], markov.Guess); got != want {
				t.Errorf("%q scores %v, and %q %v", name, got, same[0], want)
			}
		}
	}
}

func TestAllowList(t *testing.T) {
	model := markov.Embedded(markov.Default)
	for _, name := range []string{"QZKVJWPF.com\r\n", "hjgkdurhdrz", "xkqzvwjh.exe", ""} {
		model.Allow(name)
	}
	for name, want := range map[string]bool{
		"a.qzkvjwpf.com": false, "qzkvjwpf.net": true, "qzkvjwpf.com.wqxzkjhv.net": true,
		"hjgkdurhdrz.dll": false, `C:\XKQZVWJH.EXE`: false, "xkqzvwjh.dll": true,
	} {
		if model.Random(name, markov.Guess) != want || !markov.Embedded(markov.Default).Random(name, markov.Guess) {
			t.Errorf("%s: random should be %v, and true without the list", name, want)
		}
	}
}

// inventedLanguage makes words from a few syllables of a script.
func inventedLanguage(letters string, n int) (words []string) {
	syllables, random := randomWords(2, letters, 3, 60), testenv.Random(3)
	for range n {
		words = append(words, syllables[random.IntN(60)]+syllables[random.IntN(60)]+syllables[random.IntN(60)])
	}
	return words
}

func TestAnyScriptIsLearnedSavedAndLoaded(t *testing.T) {
	var ideographs []rune
	for r := '一'; r < '一'+150; r++ {
		ideographs = append(ideographs, r)
	}
	for _, letters := range []string{"абвгдежзийклмнопрстуфхцчшщыэюя", "abcdefghijklmnopqrstuvwxyzäöü", string(ideographs)} {
		for _, method := range methods {
			words, noise := inventedLanguage(letters, 3200), randomWords(4, letters, 14, 200)
			trained := train(t, method, strings.ToUpper(strings.Join(words[200:], " ")))
			trained.Allow(noise[0])
			file, _ := trained.Save()
			model, err := markov.Load(file)
			if err != nil {
				t.Fatal(err)
			}
			if alarms, caught := shareRandom(model, markov.Name, words[:200]), shareRandom(model, markov.Name, noise); alarms > 0.02 || caught < 0.8 {
				t.Errorf("%s on %.5s: %.2f caught, %.2f false alarms", method, letters, caught, alarms)
			}
			if slices.ContainsFunc(noise, func(s string) bool { return model.Score(s, markov.Name) != trained.Score(s, markov.Name) }) {
				t.Errorf("%s on %.5s: the loaded model scores otherwise", method, letters)
			}
		}
	}
}

func TestDamagedModelsAreRefused(t *testing.T) {
	file, _ := train(t, markov.Default, "some words to learn").Save()
	for at := range file {
		changed := slices.Clone(file)
		changed[at] ^= 4
		for _, damaged := range [][]byte{file[:at], changed} {
			if _, err := markov.Load(damaged); err == nil {
				t.Fatalf("damage at %d went unnoticed", at)
			}
		}
	}
	if _, err := markov.Load(bytes.Replace(file, []byte("model 1"), []byte("model 2"), 1)); !strings.Contains(fmt.Sprint(err), "newer") {
		t.Error("a newer model:", err)
	}
	for _, text := range []string{" -- ", "Latin-1: m\xfcnchen"} {
		if _, err := markov.Train(markov.Default, text); err == nil {
			t.Errorf("a model was made of %q", text)
		}
	}
}

func FuzzLoadAndScore(f *testing.F) {
	for _, method := range methods {
		file, _ := train(f, method, "some wörds to learn").Save()
		f.Add(file[:len(file)-crc32.Size], "http://xn--wrds-5qa.com/"+strings.Repeat("q", 100))
	}
	f.Fuzz(func(t *testing.T, file []byte, name string) {
		if model, err := markov.Load(binary.LittleEndian.AppendUint32(slices.Clone(file), crc32.ChecksumIEEE(file))); err == nil {
			if score := model.Score(name, markov.Guess); math.IsNaN(score) || math.IsInf(score, 0) {
				t.Errorf("%q scores %v", name, score)
			}
		}
	})
}

func BenchmarkScore(b *testing.B) {
	model, names := markov.Embedded(markov.Default), randomWords(1, "abcdefghijklmnopqrstuvwxyz", 12, 1<<14)
	for i := range names {
		names[i] += []string{".com", ".net", ".co.uk", ".ru"}[i%4]
	}
	for i := 0; b.Loop(); i++ {
		model.Score(names[i%len(names)], markov.Guess)
	}
}

func BenchmarkLoad(b *testing.B) {
	file, _ := markov.Embedded(markov.Default).Save()
	for b.Loop() {
		_, _ = markov.Load(file)
	}
}
