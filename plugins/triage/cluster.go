package triage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lodger-forensics/lodger/classify"
	"github.com/lodger-forensics/lodger/classify/cluster"
	"github.com/lodger-forensics/lodger/classify/sketch"
)

// Cluster is a group of unnamed findings that share code. Each has its ID in Finding.Cluster.
type Cluster struct {
	ID       string   `json:"id"`
	Findings int      `json:"findings"`
	Inputs   []string `json:"inputs"`
}

// sign keeps what clustering needs of a finding that is unnamed and not blank.
func (s *Specimen) sign() {
	if s.Family.Verdict != classify.Known && len(s.Stripped.Bytes) > 0 {
		s.signature = new(cluster.Sign(s.Stripped.Bytes))
	}
}

// clusterUnnamed gives the findings their clusters, and returns those, the largest first.
func clusterUnnamed(entries []entry) []Cluster {
	var signatures []sketch.Signature
	indexes := map[string]int{} // into signatures, by the hash of the bytes: copies count once
	for _, e := range entries {
		for i, f := range e.Input.Findings {
			if _, seen := indexes[f.SHA256]; !seen && i < len(e.Signatures) && e.Signatures[i] != nil {
				indexes[f.SHA256], signatures = len(signatures), append(signatures, *e.Signatures[i])
			}
		}
	}
	type group struct {
		findings []*Finding
		inputs   []string
	}
	roots, groups := cluster.Group(signatures), make([]group, len(signatures))
	for _, e := range entries {
		for _, f := range e.Input.Findings {
			if i, signed := indexes[f.SHA256]; signed && f.Severity != Low && f.Family.Verdict != classify.Known {
				g := &groups[roots[i]]
				g.findings, g.inputs = append(g.findings, f), append(g.inputs, e.Input.Path)
			}
		}
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.findings) < 2 })
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(len(b.findings), len(a.findings)) })
	clusters := make([]Cluster, len(groups))
	for n, g := range groups {
		clusters[n] = Cluster{fmt.Sprint("cluster-", n+1), len(g.findings), slices.Compact(g.inputs)}
		for _, f := range g.findings {
			f.Cluster = clusters[n].ID
		}
	}
	return clusters
}
