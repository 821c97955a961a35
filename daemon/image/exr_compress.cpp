extern "C" {
#include "daemon/image/exr_compress.h"
}

#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfIO.h>
#include <ImfInputFile.h>
#include <ImfOutputFile.h>

#include <cstring>
#include <new>
#include <stdexcept>
#include <vector>

namespace {

class memory_input : public Imf::IStream {
    const pt_buffer *file;
    uint64_t position = 0;

  public:
    explicit memory_input(const pt_buffer *source) : Imf::IStream("memory"), file(source) {
    }
    bool read(char bytes[], int count) override {
        if (position + (size_t)count > file->size)
            throw std::out_of_range("the file ends early");
        memcpy(bytes, file->data + position, (size_t)count);
        position += (size_t)count;
        return position < file->size;
    }
    uint64_t tellg() override {
        return position;
    }
    void seekg(uint64_t to) override {
        position = to;
    }
};

class memory_output : public Imf::OStream {
    pt_buffer *file;
    uint64_t position = 0;

  public:
    explicit memory_output(pt_buffer *target) : Imf::OStream("memory"), file(target) {
    }
    void write(const char bytes[], int count) override {
        if (!pt_exr_write_at(file, bytes, (size_t)count, position))
            throw std::bad_alloc();
        position += (size_t)count;
    }
    uint64_t tellp() override {
        return position;
    }
    void seekp(uint64_t to) override {
        position = to;
    }
};

/* Copies the pixels through one row of each channel, which a stride of 0 uses for every row. */
void copy_pixels(Imf::InputFile &input, Imf::OutputFile &output) {
    const Imath::Box2i window = input.header().dataWindow();
    const Imf::ChannelList &channels = input.header().channels();
    std::vector<std::vector<float>> rows;
    Imf::FrameBuffer buffer;
    for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
        rows.emplace_back((size_t)window.size().x + 1);
        Imf::Slice slice =
            Imf::Slice::Make(channel.channel().type, rows.back().data(),
                             Imath::V2i(window.min.x, 0), window.size().x + 1, 1, sizeof(float));
        slice.yStride = 0;
        buffer.insert(channel.name(), slice);
    }
    input.setFrameBuffer(buffer);
    output.setFrameBuffer(buffer);
    for (int y = window.min.y; y <= window.max.y; y++) {
        input.readPixels(y);
        output.writePixels(1);
    }
}

} // namespace

bool pt_exr_compress(const pt_buffer *source, pt_exr_compression compression, pt_buffer *file,
                     pt_error *err) {
    static const Imf::Compression methods[] = {
        Imf::ZIP_COMPRESSION, Imf::NO_COMPRESSION,   Imf::RLE_COMPRESSION, Imf::ZIPS_COMPRESSION,
        Imf::PIZ_COMPRESSION, Imf::DWAA_COMPRESSION, Imf::DWAB_COMPRESSION};
    try {
        memory_input from(source);
        memory_output to(file);
        Imf::InputFile input(from, 0);
        Imf::Header header = input.header();
        header.compression() = methods[compression];
        Imf::OutputFile output(to, header, 0);
        copy_pixels(input, output);
    } catch (const std::bad_alloc &) {
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the EXR");
    } catch (const std::exception &problem) {
        return pt_fail(err, PT_E_INTERNAL, "cannot compress the EXR: %s", problem.what());
    }
    return pt_buffer_check(file, err);
}
