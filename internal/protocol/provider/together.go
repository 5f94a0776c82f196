package provider

// Together, and Hugging Face's TGI, name the end token.
func init() {
	register(Habits{
		Endings: map[string]Ending{"eos": Stopped, "eos_token": Stopped},
	})
}
