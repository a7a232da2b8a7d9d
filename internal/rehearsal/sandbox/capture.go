//go:build linux

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"

	"golang.org/x/net/bpf"
	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

const everyLink = 0

// packet is what matters of an IPv4 packet.
type packet struct {
	from netip.Addr
	// to has no port unless the protocol is TCP or UDP.
	to netip.AddrPort
	// name is the outside host that it looks up, if any.
	name string
	// sender is the address of the machine that put it on the bridge.
	sender netip.Addr
	// isForUs is false for a broadcast, and for what the link sends.
	isForUs bool
}

// firstPacketsFilter passes lookups and the first packets of TCP connections, which spares all other traffic a copy.
var firstPacketsFilter = []bpf.Instruction{
	bpf.LoadMemShift{Off: 0},          // X is the length of the IP header
	bpf.LoadAbsolute{Off: 9, Size: 1}, // the protocol
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.IPPROTO_UDP, SkipFalse: 2},
	bpf.LoadIndirect{Off: 2, Size: 2}, // the destination port
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: dnsPort, SkipTrue: 3, SkipFalse: 4},
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.IPPROTO_TCP, SkipFalse: 3},
	bpf.LoadIndirect{Off: 13, Size: 1}, // the flags, which must be SYN alone
	bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0x02, SkipFalse: 1},
	bpf.RetConstant{Val: 1500},
	bpf.RetConstant{Val: 0},
}

// capture passes the packets of a link in the calling thread's namespace to handle, until it is closed.
func capture(link int, filter []bpf.Instruction, handle func(packet)) (io.Closer, error) {
	descriptor, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	socket := os.NewFile(uintptr(descriptor), "packets")
	address := &unix.SockaddrLinklayer{Protocol: networkOrder(unix.ETH_P_ALL), Ifindex: link}
	if err := errors.Join(attachFilter(descriptor, filter), unix.Bind(descriptor, address)); err != nil {
		return nil, errors.Join(fmt.Errorf("setting up a packet socket: %w", err), socket.Close())
	}
	connection, err := socket.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	buffer := make([]byte, 1500)
	go func() {
		// Read waits whenever the function says that it is not done, and ends when the socket is closed.
		for connection.Read(func(descriptor uintptr) bool { return receive(int(descriptor), buffer, handle) }) == nil {
			continue
		}
	}()
	return socket, nil
}

// receive handles one packet, and reports whether there was any.
func receive(descriptor int, buffer []byte, handle func(packet)) bool {
	length, from, err := unix.Recvfrom(descriptor, buffer, 0)
	if err != nil {
		return !errors.Is(err, unix.EAGAIN)
	}
	link, ok := from.(*unix.SockaddrLinklayer)
	if !ok || link.Protocol != networkOrder(unix.ETH_P_IP) {
		return true
	}
	if p, ok := parsePacket(buffer[:length]); ok {
		p.sender = netip.AddrFrom4([4]byte(link.Addr[2:6]))
		p.isForUs = link.Pkttype == unix.PACKET_HOST
		handle(p)
	}
	return true
}

func attachFilter(descriptor int, filter []bpf.Instruction) error {
	instructions, err := bpf.Assemble(filter)
	if err != nil || len(instructions) == 0 {
		return err
	}
	var program []unix.SockFilter
	for _, i := range instructions {
		program = append(program, unix.SockFilter{Code: i.Op, Jt: i.Jt, Jf: i.Jf, K: i.K})
	}
	attached := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	return unix.SetsockoptSockFprog(descriptor, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, attached)
}

func parsePacket(data []byte) (packet, bool) {
	header, err := ipv4.ParseHeader(data)
	if err != nil || header.Len < ipv4.HeaderLen || header.FragOff != 0 {
		return packet{}, false
	}
	const udpHeaderLength = 8
	payload := data[header.Len:]
	hasPorts := header.Protocol == unix.IPPROTO_TCP || header.Protocol == unix.IPPROTO_UDP
	var port uint16
	if hasPorts && len(payload) >= udpHeaderLength {
		port = binary.BigEndian.Uint16(payload[2:])
	}
	p := packet{
		from: netip.AddrFrom4([4]byte(header.Src.To4())),
		to:   netip.AddrPortFrom(netip.AddrFrom4([4]byte(header.Dst.To4())), port),
	}
	if header.Protocol == unix.IPPROTO_UDP && port == dnsPort {
		p.name = outsideName(payload[udpHeaderLength:])
	}
	return p, true
}

func networkOrder(value uint16) uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, value))
}
