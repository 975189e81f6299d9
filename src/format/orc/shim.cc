#include <algorithm>
#include <cstdio>
#include <limits>
#include <orc/OrcFile.hh>

extern "C" {
#include "format/orc/shim.h"
#include "format/orc/spec.h"
}

namespace {

/* liborc gives each stream of each column a buffer, and a schema can have thousands. */
constexpr uint64_t BUFFER_BYTES = 4 * KIB;
constexpr double MOST_DISTINCT_IN_DICTIONARY = 0.5;

class sink_stream final : public orc::OutputStream {
  public:
    sink_stream(orc_sink *to, void *its_context) : sink(to), context(its_context) {}
    uint64_t getLength() const override {
        return length;
    }
    uint64_t getNaturalWriteSize() const override {
        return BUFFER_BYTES;
    }
    void write(const void *bytes, size_t len) override {
        sink(context, bytes, len);
        length += len;
    }
    const std::string &getName() const override {
        return name;
    }
    void close() override {
        length = 0;
    }

  private:
    orc_sink *sink;
    void *context;
    uint64_t length = 0;
    std::string name = "stripe";
};

std::unique_ptr<orc::Type> type_of(const field &f) {
    switch (f.kind) {
    case TYPE_DECIMAL:
        return orc::createDecimalType(f.precision, f.scale);
    case TYPE_ARRAY:
        return orc::createListType(type_of(f.children[0]));
    case TYPE_MAP:
        return orc::createMapType(type_of(f.children[0]), type_of(f.children[1]));
    case TYPE_STRUCT: {
        auto type = orc::createStructType();
        for (size_t i = 0; i < f.child_count; i++)
            type->addStructField(f.children[i].name, type_of(f.children[i]));
        return type;
    }
    default:
        return orc::createPrimitiveType(static_cast<orc::TypeKind>(orc_type_number(f.kind)));
    }
}

/* weir's values are dense, and liborc's have a place for each slot. */
template <typename Value, typename Put> void spread(const column &c, size_t slots, Put put) {
    const auto *next = static_cast<const Value *>(c.values);
    for (size_t slot = 0; slot < slots; slot++)
        if (c.present[slot])
            put(slot, *next++);
}

template <typename Value, typename Vector>
void fill_numbers(const column &c, size_t slots, orc::ColumnVectorBatch &vector) {
    auto *to = static_cast<Vector &>(vector).data.data();
    spread<Value>(c, slots, [=](size_t slot, Value value) { to[slot] = value; });
}

void fill_strings(const column &c, size_t slots, orc::StringVectorBatch &to) {
    spread<span>(c, slots, [&](size_t slot, span value) {
        to.data[slot] =
            const_cast<char *>(value.len ? reinterpret_cast<const char *>(value.ptr) : "");
        to.length[slot] = static_cast<int64_t>(value.len);
    });
}

void fill_times(const column &c, size_t slots, orc::TimestampVectorBatch &to) {
    spread<int64_t>(c, slots, [&](size_t slot, int64_t value) {
        int64_t micros = orc_storable_time(value), fraction = micros % MICROS_PER_SECOND;
        to.data[slot] = floor_divide(micros, MICROS_PER_SECOND);
        to.nanoseconds[slot] = (fraction < 0 ? fraction + MICROS_PER_SECOND : fraction) * 1000;
    });
}

void fill_decimals(const column &c, size_t slots, orc::ColumnVectorBatch &vector) {
    auto *narrow = dynamic_cast<orc::Decimal64VectorBatch *>(&vector);
    spread<int128>(c, slots, [&](size_t slot, int128 value) {
        if (narrow)
            narrow->values[slot] = static_cast<int64_t>(value);
        else
            static_cast<orc::Decimal128VectorBatch &>(vector).values[slot] = {
                static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)};
    });
}

void fill_offsets(const column &c, size_t slots, int64_t *offsets) {
    const auto *end = static_cast<const uint32_t *>(c.values);
    offsets[0] = 0;
    for (size_t slot = 0; slot < slots; slot++)
        offsets[slot + 1] = c.present[slot] ? *end++ : offsets[slot];
}

void fill(const field &f, const column &c, size_t slots, orc::ColumnVectorBatch &to);

void fill_values(const field &f, const column &c, size_t slots, orc::ColumnVectorBatch &to) {
    switch (f.kind) {
    case TYPE_BOOLEAN:
        return fill_numbers<uint8_t, orc::LongVectorBatch>(c, slots, to);
    case TYPE_TINYINT:
    case TYPE_SMALLINT:
    case TYPE_INT:
    case TYPE_DATE:
        return fill_numbers<int32_t, orc::LongVectorBatch>(c, slots, to);
    case TYPE_BIGINT:
        return fill_numbers<int64_t, orc::LongVectorBatch>(c, slots, to);
    case TYPE_FLOAT:
        return fill_numbers<float, orc::DoubleVectorBatch>(c, slots, to);
    case TYPE_DOUBLE:
        return fill_numbers<double, orc::DoubleVectorBatch>(c, slots, to);
    case TYPE_DECIMAL:
        return fill_decimals(c, slots, to);
    case TYPE_STRING:
    case TYPE_BINARY:
        return fill_strings(c, slots, static_cast<orc::StringVectorBatch &>(to));
    case TYPE_TIMESTAMP:
        return fill_times(c, slots, static_cast<orc::TimestampVectorBatch &>(to));
    case TYPE_ARRAY: {
        auto &list = static_cast<orc::ListVectorBatch &>(to);
        fill_offsets(c, slots, list.offsets.data());
        return fill(f.children[0], c.children[0], column_elements(&c), *list.elements);
    }
    case TYPE_MAP: {
        auto &map = static_cast<orc::MapVectorBatch &>(to);
        fill_offsets(c, slots, map.offsets.data());
        fill(f.children[0], c.children[0], column_elements(&c), *map.keys);
        return fill(f.children[1], c.children[1], column_elements(&c), *map.elements);
    }
    case TYPE_STRUCT:
        for (size_t i = 0; i < f.child_count; i++)
            fill(f.children[i], c.children[i], slots,
                 *static_cast<orc::StructVectorBatch &>(to).fields[i]);
    }
}

void fill(const field &f, const column &c, size_t slots, orc::ColumnVectorBatch &to) {
    to.resize(slots);
    to.numElements = slots;
    to.hasNulls = slots && memchr(c.present, 0, slots);
    std::copy_n(c.present, slots, to.notNull.data());
    fill_values(f, c, slots, to);
}

orc::WriterOptions writer_options() {
    orc::WriterOptions options;
    options.setStripeSize(std::numeric_limits<uint64_t>::max())
        .setRowIndexStride(ORC_GROUP_ROWS)
        .setCompression(orc::CompressionKind_NONE)
        .setCompressionBlockSize(BUFFER_BYTES)
        .setMemoryBlockSize(BUFFER_BYTES)
        .setOutputBufferCapacity(BUFFER_BYTES)
        .setDictionaryKeySizeThreshold(MOST_DISTINCT_IN_DICTIONARY)
        .setTimezoneName("GMT");
    return options;
}

template <typename Work> bool guarded(error *err, Work work) noexcept {
    const auto note = [=](const char *why) {
        err->code = ERR_IO;
        snprintf(err->text, sizeof err->text, "cannot write ORC: %s", why);
        return false;
    };
    try {
        work();
        return true;
    } catch (const std::exception &e) {
        return note(e.what());
    } catch (...) {
        return note("liborc failed");
    }
}

} // namespace

struct orc_writer {
    const field *schema;
    sink_stream out;
    std::unique_ptr<orc::Type> type;
    std::unique_ptr<orc::ColumnVectorBatch> rows;
    std::unique_ptr<orc::Writer> file;
};

static orc_writer *writer_open(const field *schema, orc_sink *sink, void *context, error *err) {
    orc_writer *w = nullptr;
    guarded(err, [&] {
        auto type = type_of(*schema);
        auto rows = type->createRowBatch(1, *orc::getDefaultPool());
        w = new orc_writer{schema, {sink, context}, std::move(type), std::move(rows), nullptr};
    });
    return w;
}

static bool writer_add(orc_writer *w, const batch *b, error *err) {
    return guarded(err, [=] {
        if (!w->file)
            w->file = orc::createWriter(*w->type, &w->out, writer_options());
        w->rows->resize(b->rows);
        w->rows->numElements = b->rows;
        std::fill_n(w->rows->notNull.data(), b->rows, 1);
        fill_values(*w->schema, b->root, b->rows, *w->rows);
        w->file->add(*w->rows);
    });
}

static bool writer_finish(orc_writer *w, error *err) {
    return guarded(err, [=] {
        w->file->close();
        w->file.reset();
    });
}

static void writer_close(orc_writer *w) {
    delete w;
}

const orc_calls weir_orc_calls = {writer_open, writer_add, writer_finish, writer_close};
