package provider

// Where LiteLLM turns Responses into chat, it gives the reasoning again, whole, at the end.
func init() {
	register(Habits{
		Repeats: []string{"reasoning_items"},
	})
}
