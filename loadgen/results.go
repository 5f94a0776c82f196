package loadgen

import "github.com/assay/assay/internal/protocol"

// expected returns what the reply's vectors or scores must fit. A model keeps the length of vector that it first gave.
func (e *exchange) expected() protocol.Asked {
	asked := e.asked
	if !asked.Vectors || asked.Dimensions > 0 {
		return asked
	}
	if first, ok := e.client.dimensions.Load(e.request.Model); ok {
		asked.Dimensions = first.(int)
	}
	return asked
}

func (e *exchange) noteDimensions() {
	if e.rec.Dimensions > 0 && e.expected().Dimensions == 0 {
		e.client.dimensions.LoadOrStore(e.request.Model, e.rec.Dimensions)
	}
}
