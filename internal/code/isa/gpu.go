package isa

// A GPUClass is the kind of work that a GPU's instruction does. Its value is a
// letter, so that a table of opcodes can be a string.
type GPUClass byte

// The classes. An access is generic if its address can lie in any of the memories.
const (
	GPUUnknown GPUClass = '.'
	GPUOther   GPUClass = '-' // integer arithmetic, moves, comparisons, conversions and control

	GlobalLoad     GPUClass = 'g'
	GlobalStore    GPUClass = 'G'
	SharedLoad     GPUClass = 's'
	SharedStore    GPUClass = 'S'
	LocalLoad      GPUClass = 'l'
	LocalStore     GPUClass = 'L'
	GenericLoad    GPUClass = 'f'
	GenericStore   GPUClass = 'F'
	ConstantLoad   GPUClass = 'c' // one value for all threads: NVIDIA's constant bank, AMD's scalar loads
	GlobalToShared GPUClass = '<' // a copy that passes no register
	SharedToGlobal GPUClass = '>'

	FP16 GPUClass = '2' // and bfloat16, and narrower types
	FP32 GPUClass = '4'
	FP64 GPUClass = '8'

	Matrix     GPUClass = 'm'
	GPUAtomic  GPUClass = 'a'
	GPUBarrier GPUClass = 'b'
)

// A GPUClassifier gives the class of one whole instruction. Only AMD's dual-issue
// instructions have a second class; for any other it is GPUOther.
type GPUClassifier func(code []byte) (first, second GPUClass)

// A GPUDecoder is a Decoder that knows the classes of its instructions.
type GPUDecoder interface {
	Decoder
	// Classifier returns the one for a procedure that starts with this code.
	Classifier(entry []byte) GPUClassifier
}
