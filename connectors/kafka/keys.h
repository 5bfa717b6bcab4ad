// What a message's key means to a table: a field of its document, or what a tombstone deletes.
//
// A raw record has its message's key, if that is wanted, as the text `change.key`. A tombstone is a
// raw delete, with its key as the record's text and its topic as `change.doc`.
#pragma once

#include "connectors/formats/format.h"

namespace freshet::kafka {

// As Format::Decoding(). `key_field` may be empty.
Module DecodingWithKeys(const Format& format, const std::string& key_field);

}  // namespace freshet::kafka
