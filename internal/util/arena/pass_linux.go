package arena

import (
	"encoding/binary"
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// Pass sends the arena's descriptor and an offset in it to a third process, which calls [Receive].
func (a *Arena) Pass(conn *net.UnixConn, offset int) error {
	_, _, err := conn.WriteMsgUnix(binary.LittleEndian.AppendUint64(nil, uint64(offset)), unix.UnixRights(int(a.file.Fd())), nil)
	return err
}

// Receive takes what [Arena.Pass] has sent. The caller closes the file.
func Receive(conn *net.UnixConn) (_ *os.File, offset int64, _ error) {
	data, control := make([]byte, 8), make([]byte, unix.CmsgSpace(4))
	n, controlBytes, _, _, err := conn.ReadMsgUnix(data, control)
	if err != nil {
		return nil, 0, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlBytes]); n == len(data) && len(messages) == 1 {
		if descriptors, _ := unix.ParseUnixRights(&messages[0]); len(descriptors) == 1 {
			return os.NewFile(uintptr(descriptors[0]), "arena"), int64(binary.LittleEndian.Uint64(data)), nil
		}
	}
	return nil, 0, errors.New("the descriptor of an arena did not arrive; raise the limit on open files")
}
