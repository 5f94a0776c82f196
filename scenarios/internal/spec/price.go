package spec

// OfTokens reports whether there is a price, and any token has one.
func (p *Price) OfTokens() bool { return p != nil && *p != Price{GPUHour: p.GPUHour} }

// checkPrice wants the prices of input and output together, unless only a GPU's is given or nothing is generated.
func (s settings) checkPrice(p *Price, generates bool) error {
	if p == nil || p.GPUHour > 0 && !p.OfTokens() {
		return nil
	}
	for _, key := range []string{"input", "output"} {
		if !s.has("price."+key) && (generates || key == "input") {
			return s.at("price").Errorf("add "+key+". The price of a million "+key+" tokens.", "price has no %s", key)
		}
	}
	return nil
}
