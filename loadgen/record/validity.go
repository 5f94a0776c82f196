package record

// Validity says whether an answer kept to its request's schema and tools.
type Validity string

// The outcomes. An answer in text is Valid where the tools were the model's to choose.
const (
	Valid          Validity = "valid"
	CutByCap       Validity = "cut-by-cap" // it is not valid, and the length cap ended it
	NotJSON        Validity = "not-json"
	SchemaMismatch Validity = "schema-mismatch"
	NoToolCall     Validity = "no-tool-call"  // one was required
	WrongTool      Validity = "wrong-tool"    // it was not offered, or the tool choice rules it out
	BadArguments   Validity = "bad-arguments" // they are no JSON object, or do not fit the tool's schema
	Unchecked      Validity = "unchecked"     // the request's own schema could not be used
)

// The tags of a workload that makes some of its schemas new to the server.
const NewSchemaTag, RepeatedSchemaTag = "new schema", "repeated schema"
