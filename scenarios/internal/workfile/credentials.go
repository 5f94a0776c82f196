package workfile

import (
	"maps"

	"github.com/assay/assay/internal/base/secret"
)

// This file removes from a logged call what was meant for the client library, and never was in the body.

// liftExtraBody does what OpenAI's SDKs do with an extra_body, which a log of their calls still shows apart.
func (b *builder) liftExtraBody(fields object) {
	inner, ok := fields["extra_body"].(map[string]any)
	if !ok {
		return
	}
	delete(fields, "extra_body")
	maps.Copy(fields, inner)
	b.note(Corrected, "the fields in extra_body are sent beside the others")
}

// dropCredentials keeps the keys and headers that a log recorded for one service from going to another.
// Below the top only texts go, since an object under such a name may be a property in a schema.
func (b *builder) dropCredentials(fields object, within string, top bool) {
	for name, value := range fields {
		inner, isObject := value.(map[string]any)
		text, _ := value.(string)
		if a := aliases[name]; top && a != nil && a.field == fRequest {
			continue
		}
		if (text != "" || isObject && top) && secret.Credential(name) {
			delete(fields, name)
			b.correct(within + "." + name + " is left out, since it may hold a credential; --extra-body can send it")
		} else if isObject {
			b.dropCredentials(inner, within+"."+name, false)
		}
	}
}
