package jsonfile

import (
	"bytes"
	"encoding/json"
)

// Tree decodes JSON of any shape, and keeps each number as it is written. No bytes give nil.
func Tree(raw []byte) (tree any, err error) {
	if len(raw) == 0 {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}
