package provider

// Cohere writes its finish reasons in capitals.
func init() {
	register(Habits{
		Endings: map[string]Ending{"complete": Stopped, "tool_call": Stopped, "error_toxic": Filtered},
	})
}
