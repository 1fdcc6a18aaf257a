package wire

// IndexWanted is the kind of the fault with which a plugin asks for an offered index.
const IndexWanted = "index-wanted"

// MaxIndexBytes bounds a kept index, well below the largest message.
const MaxIndexBytes = 64 << 20
