package ransomware

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type virusTotalFields struct {
	Sandbox      string   `json:"sandbox_name"`
	Calls        []string `json:"calls_highlighted"`
	KeysOpened   paths    `json:"registry_keys_opened"`
	KeysSet      paths    `json:"registry_keys_set"`
	KeysDeleted  paths    `json:"registry_keys_deleted"`
	FilesOpened  paths    `json:"files_opened"`
	FilesWritten paths    `json:"files_written"`
	FilesDeleted paths    `json:"files_deleted"`
	FilesDropped paths    `json:"files_dropped"`
}

// paths is a list of strings, or of objects with a key or a path.
type paths []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (p *paths) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var items []any
	err := json.UnmarshalDecode(decoder, &items)
	for _, item := range items {
		object, _ := item.(map[string]any)
		for _, value := range []any{item, object["key"], object["path"]} {
			if path, isText := value.(string); isText {
				*p = append(*p, path)
			}
		}
	}
	return err
}

func (v *virusTotalFields) addTo(r *Report) {
	before := len(r.values)
	for _, api := range v.Calls {
		r.values[calls+api] = 1
	}
	r.addParents(keys+opened, v.KeysOpened)
	r.addParents(keys+written, v.KeysSet)
	r.addParents(keys+deleted, v.KeysDeleted)
	r.addFiles(opened, v.FilesOpened)
	r.addFiles(written, v.FilesWritten)
	r.addFiles(deleted, v.FilesDeleted)
	r.addExtensions(dropped, v.FilesDropped)
	r.observed = r.observed || v.Sandbox != "" || len(r.values) > before
}
