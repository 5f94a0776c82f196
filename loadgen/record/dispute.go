package record

// A Dispute is a way in which a reply's usage disagreed with itself, the stream or the request.
type Dispute string

// The disputes, and what the record then holds.
const (
	// ReasoningApart is reasoning that the count of output left out. It is added.
	ReasoningApart Dispute = "reasoning-apart"
	// CacheApart is cached input that the count of input left out. It is added.
	CacheApart Dispute = "cache-apart"
	// CachedOverInput is more cached tokens than the prompt had. CachedTokens is nil.
	CachedOverInput Dispute = "cached-over-input"
	// TotalShort is a total below the sum of its parts, which are kept.
	TotalShort Dispute = "total-short"
	// OutputUnderChunks is fewer tokens than there were chunks. The output is a count of chunks.
	OutputUnderChunks Dispute = "output-under-chunks"
	// TokensSplit is the same where the cap or the text bears the count out, which is kept.
	TokensSplit Dispute = "tokens-split"
	// OutputOverclaimed is more tokens than were asked for and than the stream shows. The output is a
	// count of chunks, and the claim is in BilledOutput.
	OutputOverclaimed Dispute = "output-overclaimed"
	// OutputUnseen is more tokens than the text could hold, within the cap. No chunk is paced.
	OutputUnseen Dispute = "output-unseen"
	// CallUnseen is more tokens than chunks in a short answer that calls a tool. No chunk is paced.
	CallUnseen Dispute = "call-unseen"
	// OutputUnderText is too few tokens for the length of the text. No chunk is paced.
	OutputUnderText Dispute = "output-under-text"
	// TextUnread is more tokens than chunks, beside frames that may have held them in a field that is
	// not known. No chunk is paced.
	TextUnread Dispute = "text-unread"
)

// Paced returns ChunksUS and ChunkTokens without the UnpacedChunks.
func (r *Record) Paced() (chunksUS []int64, tokens []int) {
	return r.ChunksUS[min(r.UnpacedChunks, len(r.ChunksUS)):], r.ChunkTokens[min(r.UnpacedChunks, len(r.ChunkTokens)):]
}
