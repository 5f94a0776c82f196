package provider

// Groq gives there the reason for which it stopped a stream early.
func init() {
	register(Habits{
		Envelopes: []string{"x_groq"},
	})
}
