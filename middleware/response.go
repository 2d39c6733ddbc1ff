package middleware

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
)

// A response as it is stored, format 1 (see docs/redis-format.md):
//
//	version  AES-GCM(body  head  headSize)
//
// Sealing it with the fingerprint's secret half keeps it from whoever can read
// Redis, shows any damage, and makes it useless to any other request.
type response struct {
	status int
	fields []field // headers, and trailers under http.TrailerPrefix
	body   []byte
}

type field struct {
	name     string
	values   []string
	appended bool // to outer middleware's values, not in their place
}

const (
	responseVersion = 1
	maxHeadSize     = 64 << 10
	headSizeSize    = 4
)

var errDamaged = errors.New("it is damaged, or was stored for another request")

func (s secret) cipher() cipher.AEAD {
	// Neither can fail with a 16-byte key.
	block, _ := aes.NewCipher(s[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// seal returns nil if the head is too large. It overwrites the body, whose memory it uses.
func (r *response) seal(key secret) []byte {
	plain := r.appendHead(r.body)
	headSize := len(plain) - len(r.body)
	if headSize > maxHeadSize {
		return nil
	}
	plain = binary.BigEndian.AppendUint32(plain, uint32(headSize))
	sealed := append(key.cipher().Seal(plain[:0], nil, plain, nil), 0)
	copy(sealed[1:], sealed)
	sealed[0] = responseVersion
	return sealed
}

func (r *response) appendHead(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(r.status))
	for _, f := range r.fields {
		b = appendText(b, f.name)
		count := uint64(len(f.values)) << 1
		if f.appended {
			count |= 1
		}
		b = binary.AppendUvarint(b, count)
		for _, value := range f.values {
			b = appendText(b, value)
		}
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func openResponse(sealed []byte, key secret) (*response, error) {
	if len(sealed) == 0 {
		return nil, errDamaged
	}
	if sealed[0] != responseVersion {
		return nil, fmt.Errorf("its format version, %d, is unknown", sealed[0])
	}
	plain, err := key.cipher().Open(nil, nil, sealed[1:], nil)
	if err != nil {
		return nil, errDamaged
	}
	return decodeResponse(plain)
}

func decodeResponse(plain []byte) (*response, error) {
	headEnd := len(plain) - headSizeSize
	if headEnd < 0 {
		return nil, errDamaged
	}
	headSize := binary.BigEndian.Uint32(plain[headEnd:])
	if headSize > maxHeadSize || int(headSize) > headEnd {
		return nil, errDamaged
	}
	bodyEnd := headEnd - int(headSize)
	head := headReader{rest: plain[bodyEnd:headEnd]}
	status := head.number()
	r := &response{status: int(status), body: plain[:bodyEnd]}
	for len(head.rest) > 0 {
		f := field{name: head.text()}
		count := head.number()
		f.appended = count&1 == 1
		for ; count > 1 && !head.broken; count -= 2 {
			f.values = append(f.values, head.text())
		}
		r.fields = append(r.fields, f)
	}
	if head.broken || status < 200 || status > 999 {
		return nil, errDamaged
	}
	return r, nil
}

// headReader gives zero values once it is broken.
type headReader struct {
	rest   []byte
	broken bool
}

func (h *headReader) number() uint64 {
	n, size := binary.Uvarint(h.rest)
	if size <= 0 {
		*h = headReader{broken: true}
		return 0
	}
	h.rest = h.rest[size:]
	return n
}

func (h *headReader) text() string {
	size := h.number()
	if size > uint64(len(h.rest)) {
		*h = headReader{broken: true}
		return ""
	}
	text := string(h.rest[:size])
	h.rest = h.rest[size:]
	return text
}
