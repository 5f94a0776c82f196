package provider

// Gemini's thinking uses up the cap, and shows only in the total.
func init() {
	register(Habits{
		Endings: map[string]Ending{
			"safety": Filtered, "recitation": Filtered, "language": Filtered, "blocklist": Filtered, "prohibited_content": Filtered, "spii": Filtered,
			"malformed_function_call": Aborted, "malformed_response": Aborted, "unexpected_tool_call": Aborted,
		},
		ModelPrefix: "models/",
	})
}
