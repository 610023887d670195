package ransomware

import "slices"

type cuckooBehavior struct {
	Counts    map[string]map[string]float32 `json:"apistats"` // by process, then by API; Cuckoo 2 only
	Processes []struct {
		Calls []struct {
			API string `json:"api"`
		} `json:"calls"`
	} `json:"processes"`
	Summary struct {
		// Cuckoo 2
		KeysOpened   []string `json:"regkey_opened"`
		KeysRead     []string `json:"regkey_read"`
		KeysWritten  []string `json:"regkey_written"`
		KeysDeleted  []string `json:"regkey_deleted"`
		FilesOpened  []string `json:"file_opened"`
		FilesRead    []string `json:"file_read"`
		FilesWritten []string `json:"file_written"`
		FilesDeleted []string `json:"file_deleted"`
		// CAPE; Cuckoo 1 has only Keys and Files
		Keys        []string `json:"keys"`
		ReadKeys    []string `json:"read_keys"`
		WriteKeys   []string `json:"write_keys"`
		DeleteKeys  []string `json:"delete_keys"`
		Files       []string `json:"files"`
		ReadFiles   []string `json:"read_files"`
		WriteFiles  []string `json:"write_files"`
		DeleteFiles []string `json:"delete_files"`
	} `json:"summary"`
}

func (b *cuckooBehavior) addTo(r *Report) {
	counts := map[string]float32{}
	for _, process := range b.Counts {
		for api, n := range process {
			counts[api] += n
		}
	}
	if len(counts) == 0 {
		for _, process := range b.Processes {
			for _, call := range process.Calls {
				counts[call.API]++
			}
		}
	}
	for api, n := range counts {
		r.values[calls+api] += n
	}
	r.observed, r.traced = true, r.traced || len(counts) > 0
	s := b.Summary
	// CAPE's keys include the values that were used, which Cuckoo does not count as opened.
	used := map[string]bool{}
	for _, key := range slices.Concat(s.ReadKeys, s.WriteKeys, s.DeleteKeys) {
		used[key] = true
	}
	r.addParents(keys+opened, s.KeysOpened, slices.DeleteFunc(s.Keys, func(key string) bool { return used[key] }))
	r.addParents(keys+read, s.KeysRead, s.ReadKeys)
	r.addParents(keys+written, s.KeysWritten, s.WriteKeys)
	r.addParents(keys+deleted, s.KeysDeleted, s.DeleteKeys)
	r.addFiles(opened, s.FilesOpened, s.Files)
	r.addFiles(read, s.FilesRead, s.ReadFiles)
	r.addFiles(written, s.FilesWritten, s.WriteFiles)
	r.addFiles(deleted, s.FilesDeleted, s.DeleteFiles)
}
