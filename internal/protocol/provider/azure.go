package provider

// Azure takes a token from Entra ID as a bearer token, on any path.
func init() {
	register(Habits{
		Hosts:   []string{"openai.azure.com", "cognitiveservices.azure.com"},
		KeyPath: "/openai/deployments/", KeyHeader: "Api-Key",
	})
}
