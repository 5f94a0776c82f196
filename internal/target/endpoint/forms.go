package endpoint

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// A Form is one place and shape in which a server may offer the API.
type Form struct {
	path     string
	protocol *protocol.Protocol
}

func (e *Endpoint) routePath() string { return cmp.Or(e.route, e.InAPI(e.Protocol.Route)) }

// Form returns the one in use.
func (e *Endpoint) Form() Form { return Form{e.route, e.Protocol} }

// Use makes a form the one in use.
func (e *Endpoint) Use(f Form) { e.route, e.Protocol = f.path, f.protocol }

// OtherPlaces returns the form in use at each further path where its route may lie. A URL that names the route has none.
func (e *Endpoint) OtherPlaces() (forms []Form) {
	for _, root := range e.Protocol.Roots {
		forms = append(forms, Form{e.AtRoot(root + e.Protocol.Route), e.Protocol})
	}
	return slices.DeleteFunc(forms, func(f Form) bool { return e.api != "" || f.path == e.routePath() })
}

// OtherShape returns the next shape of request, at the same path, if the API has one.
func (e *Endpoint) OtherShape() (Form, bool) {
	return Form{e.route, e.Protocol.OtherShape}, e.Protocol.OtherShape != nil
}

// APIOf returns the API whose route a URL names, or "".
func APIOf(url string) record.API {
	a, _ := parseAddress(url) // New tells of one that is wrong.
	return a.api
}
