package provider

// Mistral tells the end of the context from the cap.
func init() {
	register(Habits{
		Endings: map[string]Ending{"model_length": Capped},
	})
}
