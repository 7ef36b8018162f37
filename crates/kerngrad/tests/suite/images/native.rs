//! A source straight on Intel's CPU runtime, with images of the driver's own.

use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::CL_DEVICE_TYPE_CPU;
use opencl3::kernel::Kernel;
use opencl3::memory::*;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

/// An image's type, format and extent, in OpenCL's numbers.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub kind: u32,
    pub order: u32,
    pub channel_type: u32,
    pub extent: &'a [usize],
}

pub enum Given<'a> {
    Buffer(&'a mut [u8]),
    Image(Shape<'a>, &'a mut [u8]),
}

pub struct Native {
    kernel: Kernel,
    queue: CommandQueue,
    context: Context,
}

impl Native {
    /// Builds the kernel `k`, or says that the test is skipped.
    pub fn build(source: &str) -> Option<Self> {
        // Loading the drivers from several threads at once is left to the library.
        crate::devices::any();
        let platforms = opencl3::platform::get_platforms().unwrap_or_default().into_iter();
        let mut intel = platforms.filter(|it| it.name().is_ok_and(|name| name.contains("Intel")));
        let Some(device) = intel.find_map(|it| it.get_devices(CL_DEVICE_TYPE_CPU).ok()?.pop())
        else {
            crate::skip("the reference for images is Intel's CPU runtime, which is missing");
            return None;
        };
        let context = Context::from_device(&device.into()).unwrap();
        let program = Program::create_and_build_from_source(&context, source, "-cl-std=CL2.0");
        let kernel = Kernel::create(&program.unwrap(), "k").unwrap();
        let queue = CommandQueue::create_default_with_properties(&context, 0, 0).unwrap();
        Some(Self { kernel, queue, context })
    }

    /// Whether the driver has 2-D images of this format, to read and to write.
    pub fn has(&self, order: u32, channel_type: u32) -> bool {
        let formats =
            self.context.get_supported_image_formats(CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D);
        let is_it = |it: &cl_image_format| {
            (it.image_channel_order, it.image_channel_data_type) == (order, channel_type)
        };
        formats.unwrap().iter().any(is_it)
    }

    /// Launches so many work-items, and leaves in each argument what the kernel left there.
    pub fn run(&self, items: usize, given: &mut [Given]) {
        let flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
        let (mut buffers, mut images) = (Vec::new(), Vec::new());
        // SAFETY: each test gives its kernel's arguments in order, with all their bytes.
        unsafe {
            for (index, given) in (0..).zip(given.iter_mut()) {
                let memory = match given {
                    Given::Buffer(bytes) => {
                        let (size, host) = (bytes.len(), bytes.as_mut_ptr().cast());
                        buffers.push((
                            Buffer::<u8>::create(&self.context, flags, size, host).unwrap(),
                            bytes,
                        ));
                        buffers[buffers.len() - 1].0.get()
                    }
                    Given::Image(shape, bytes) => {
                        let (format, host) = (shape.format(), bytes.as_mut_ptr().cast());
                        let image = Image::create(
                            &self.context,
                            flags,
                            &format,
                            &shape.description(),
                            host,
                        );
                        images.push((image.unwrap(), shape.region(), bytes));
                        images[images.len() - 1].0.get()
                    }
                };
                self.kernel.set_arg(index, &memory).unwrap();
            }
            let (kernel, none) = (self.kernel.get(), std::ptr::null());
            self.queue.enqueue_nd_range_kernel(kernel, 1, none, &items, none, &[]).unwrap();
            for (buffer, bytes) in buffers {
                self.queue.enqueue_read_buffer(&buffer, CL_BLOCKING, 0, bytes, &[]).unwrap();
            }
            for (image, region, bytes) in images {
                let (origin, host) = ([0; 3], bytes.as_mut_ptr().cast());
                let (origin, region) = (origin.as_ptr(), region.as_ptr());
                self.queue
                    .enqueue_read_image(&image, CL_BLOCKING, origin, region, 0, 0, host, &[])
                    .unwrap();
            }
        }
    }
}

impl Shape<'_> {
    fn format(self) -> cl_image_format {
        cl_image_format {
            image_channel_order: self.order,
            image_channel_data_type: self.channel_type,
        }
    }

    fn region(self) -> [usize; 3] {
        std::array::from_fn(|axis| self.extent.get(axis).copied().unwrap_or(1))
    }

    fn description(self) -> cl_image_desc {
        let [image_width, image_height, image_depth] = self.region();
        cl_image_desc {
            image_type: self.kind,
            image_width,
            image_height,
            image_depth,
            image_array_size: self.extent[self.extent.len() - 1],
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        }
    }
}
