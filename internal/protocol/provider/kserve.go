package provider

// KServe's own /v1 is another protocol's.
func init() {
	register(Habits{
		Prefix: "/openai",
	})
}
