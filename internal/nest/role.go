package nest

// A Role says what one version of a source loop is for.
type Role string

// A loop with one version, or whose code was not read, has no role.
const (
	VectorBody   Role = "vector body"
	UnrolledBody Role = "unrolled body"
	Remainder    Role = "remainder"
	Copy         Role = "copy"
)
