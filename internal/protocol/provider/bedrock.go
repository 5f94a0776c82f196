package provider

// Bedrock's other finish reasons are Anthropic's.
func init() {
	register(Habits{
		Endings: map[string]Ending{"guardrail_intervened": Filtered, "content_filtered": Filtered},
	})
}
