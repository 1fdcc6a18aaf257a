package dbc

// A J1939 identifier is 3 bits of priority, 18 of parameter group and 8 of source address.
// Below firstBroadcast, the group's low byte is the address of a destination.
const (
	priorityBits                  Key = 7 << 26
	sourceShift, destinationShift     = 0, 8
	firstBroadcast                    = 0xF0
	// nullAddress is no node's, so a database has it where any node may be meant.
	nullAddress = 0xFE
)

// An Address is the byte of an identifier that names a node.
type Address struct {
	Name  string
	shift int
}

// In returns the address in a frame's identifier.
func (a Address) In(id uint32) uint8 { return uint8(id >> a.shift) }

func (k Key) hasDestination() bool { return uint8(k>>16) < firstBroadcast }

func (k Key) withAny(shift int) Key { return k&^(0xff<<shift) | nullAddress<<shift }

// isJ1939 goes by the frame format's name, or by the number that Vector's tools give it.
func (m *Message) isJ1939() bool {
	return m.Key&ExtendedBit != 0 && (m.frameFormat == "J1939PG" || m.frameFormat == "3")
}

// findAddresses names the open addresses apart from the signals.
func (m *Message) findAddresses(names map[string]int) {
	if !m.isJ1939() {
		return
	}
	if m.Key.withAny(sourceShift) == m.Key {
		m.Addresses = append(m.Addresses, Address{unique(names, "source_address"), sourceShift})
	}
	if m.Key.hasDestination() && m.Key.withAny(destinationShift) == m.Key {
		m.Addresses = append(m.Addresses, Address{unique(names, "destination_address"), destinationShift})
	}
}

// findGroup returns the place, plus one, of the J1939 message that fits a frame most closely.
func (d *Database) findGroup(key Key) int32 {
	key &^= priorityBits
	toAny := key
	if key.hasDestination() {
		toAny = key.withAny(destinationShift)
	}
	for _, k := range [...]Key{key, toAny, key.withAny(sourceShift), toAny.withAny(sourceShift)} {
		if place := d.groups[k]; place > 0 {
			return place
		}
	}
	return 0
}
