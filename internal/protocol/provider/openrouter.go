package provider

// OpenRouter's own message says only that the provider returned an error.
func init() {
	register(Habits{
		Cause: []string{"metadata", "raw"},
	})
}
