//! The commands that run a draw's modules, in batches that each fit the scratch.

use std::slice;

use wavelift::schedule::{Action, Command, Count, Schedule};
use wavelift::{DrawCall, Indices};

use crate::abi::{Growing, borrow, borrow_mut, create, fill, free, pick, put, read};
use crate::draw::WaveliftDraw;
use crate::error::{Failure, Result, WaveliftStatus, guard};
use crate::guest::{LentDispatch, WaveliftDispatch, WaveliftRange};
use crate::host::WaveliftHost;
use crate::shader::{WaveliftShader, read_settings};

/// How one draw runs. For each batch in turn, record the commands of `wavelift_schedule_prepare` outside the render pass
/// and then those of `wavelift_schedule_draw` inside it, all with the same scratch.
pub struct WaveliftSchedule(pub Schedule);

/// A list of commands.
pub struct WaveliftCommands(Vec<Command>);

/// The vertices and instances of a draw, as `vkCmdDraw` and `vkCmdDrawIndexed` take them.
#[repr(C)]
pub struct WaveliftDrawCall {
    pub struct_size: u32,
    /// In an indirect draw, these two are the most that it may ask for.
    pub count: u32,
    pub instances: u32,
    pub first: u32,
    pub first_instance: u32,
    pub vertex_offset: i32,
    /// 2 or 4, or 0 for a draw with no indices.
    pub index_bytes: u32,
    /// Whether its arguments lie at `indirect_address`.
    pub indirect: u32,
    /// Guest addresses.
    pub index_address: u64,
    pub indirect_address: u64,
}

/// What a draw needs.
#[repr(C)]
pub struct WaveliftScheduleInfo {
    pub struct_size: u32,
    pub batch_count: u32,
    /// It needs no initial value. If it is 0, there is nothing to prepare. It serves as a storage, index, indirect and
    /// transform feedback buffer, as a feedback counter, and as both ends of a copy.
    pub scratch_bytes: u64,
    /// What to bind as the draw's indices, from `index_padding` bytes before it. If it is empty, bind any buffer.
    pub indices: WaveliftRange,
    pub index_padding: u32,
    pub reserved: u32,
}

/// What a command does.
#[repr(u32)]
pub enum WaveliftAction {
    /// Orders all earlier commands and their writes before all later ones.
    Barrier = 0,
    /// Copies the guest memory in `range` to the start of the scratch.
    Copy = 1,
    /// Dispatches workgroups along x.
    Dispatch = 2,
    /// Draws patches of one vertex with the rasteriser off, in a render pass of its own. The bytes of the scratch in
    /// `range` are feedback buffer 0, and its counter goes to `offset` at the end.
    Capture = 3,
    /// Draws the workgroups of a mesh shader, along x.
    DrawMesh = 4,
    /// Draws one instance of vertices that count from 0.
    Draw = 5,
    /// The same with 32-bit indices, which start at `offset` in the scratch.
    DrawIndexed = 6,
    /// Draws as the call itself says. If it is indirect, its command is at the start of the scratch.
    DrawCall = 7,
}

/// One command.
#[repr(C)]
pub struct WaveliftCommand {
    pub struct_size: u32,
    /// A `WaveliftAction`.
    pub action: u32,
    /// The modules of the draw that make its pipeline.
    pub first_module: u32,
    pub module_count: u32,
    /// Whether `count` is the byte of the scratch that has an indirect command, and not the count itself.
    pub indirect: u32,
    pub count: u32,
    pub offset: u64,
    pub range: WaveliftRange,
}

// SAFETY: it is integers, with no padding.
unsafe impl Growing for WaveliftDrawCall {}
// SAFETY: as above.
unsafe impl Growing for WaveliftScheduleInfo {}
// SAFETY: as above.
unsafe impl Growing for WaveliftCommand {}

impl WaveliftDrawCall {
    pub fn to_rust(&self) -> Result<DrawCall> {
        let mut call = DrawCall::new(self.count);
        (call.instances, call.first, call.first_instance) = (self.instances, self.first, self.first_instance);
        (call.vertex_offset, call.indirect) =
            (self.vertex_offset, (self.indirect != 0).then_some(self.indirect_address));
        call.indices = match self.index_bytes {
            0 => None,
            2 => Some(Indices::U16(self.index_address)),
            4 => Some(Indices::U32(self.index_address)),
            bytes => return Err(Failure::invalid(format!("an index has 2 or 4 bytes, not {bytes}"))),
        };
        Ok(call)
    }
}

/// Plans a draw, within `budget` bytes of scratch, or 256 MiB if that is 0. `dispatch` is that of any of its stages, and
/// gives the guest's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_schedule_new(
    draw: *const WaveliftDraw,
    call: *const WaveliftDrawCall,
    dispatch: *const WaveliftDispatch,
    host: *const WaveliftHost,
    budget: u64,
    out: *mut *mut WaveliftSchedule,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        create(out, || {
            let (shaders, call) = (borrow(draw, "draw")?.interfaces(), read(call, "call")?.to_rust()?);
            let (lent, (host, ..)) =
                (LentDispatch::new(dispatch)?, read_settings(host, std::ptr::null(), std::ptr::null())?);
            let budget = if budget == 0 { Schedule::DEFAULT_BUDGET } else { budget };
            Ok(WaveliftSchedule(Schedule::new(&shaders, &call, lent.get().memory, &host, budget)?))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_schedule_free(schedule: *mut WaveliftSchedule) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(schedule) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_schedule_info(
    schedule: *const WaveliftSchedule,
    out: *mut WaveliftScheduleInfo,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let WaveliftSchedule(schedule) = borrow(schedule, "schedule")?;
        let (range, index_padding) = schedule.indices().map_or((0..0, 0), |it| (it.range.clone(), it.padding));
        let (batch_count, scratch_bytes) = (schedule.batches(), schedule.scratch_bytes());
        fill(
            out,
            WaveliftScheduleInfo {
                struct_size: 0,
                batch_count,
                scratch_bytes,
                indices: range.into(),
                index_padding,
                reserved: 0,
            },
        )
    })
}

/// # Safety
/// The pointers keep the header's rules.
unsafe fn list(
    schedule: *const WaveliftSchedule,
    batch: u32,
    commands: fn(&Schedule, u32) -> Vec<Command>,
    out: *mut *mut WaveliftCommands,
    count: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller promises the same.
    guard(|| unsafe {
        create(out, || {
            let WaveliftSchedule(schedule) = borrow(schedule, "schedule")?;
            let commands = commands(schedule, pick(0..schedule.batches(), batch, "batch")?);
            put(count, commands.len() as u32)?;
            Ok(WaveliftCommands(commands))
        })
    })
}

/// The commands that come before a batch, outside the render pass, and how many there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_schedule_prepare(
    schedule: *const WaveliftSchedule,
    batch: u32,
    out: *mut *mut WaveliftCommands,
    count: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    unsafe { list(schedule, batch, Schedule::prepare, out, count) }
}

/// The commands that draw a batch, inside the render pass, and how many there are. None is a barrier.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_schedule_draw(
    schedule: *const WaveliftSchedule,
    batch: u32,
    out: *mut *mut WaveliftCommands,
    count: *mut u32,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    unsafe { list(schedule, batch, Schedule::draw, out, count) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_commands_free(commands: *mut WaveliftCommands) {
    // SAFETY: the caller keeps the header's rules.
    unsafe { free(commands) }
}

fn describe(command: &Command) -> WaveliftCommand {
    use WaveliftAction as Own;
    let none = Count::Direct(0);
    let (action, count, offset, range) = match command.action.clone() {
        Action::Copy(range) => (Own::Copy, none, 0, range),
        Action::Dispatch(groups) => (Own::Dispatch, groups, 0, 0..0),
        Action::Capture { patches, buffer, counter } => {
            (Own::Capture, patches, counter, buffer.start.into()..buffer.end.into())
        }
        Action::DrawMesh(groups) => (Own::DrawMesh, groups, 0, 0..0),
        Action::Draw(vertices) => (Own::Draw, vertices, 0, 0..0),
        Action::DrawIndexed(indices, offset) => (Own::DrawIndexed, indices, offset, 0..0),
        Action::DrawCall => (Own::DrawCall, none, 0, 0..0),
        _ => (Own::Barrier, none, 0, 0..0),
    };
    let (indirect, Count::Direct(count) | Count::Indirect(count)) = (matches!(count, Count::Indirect(_)).into(), count);
    let (first_module, module_count) = (command.shaders.start as u32, command.shaders.len() as u32);
    let (action, offset, range) = (action as u32, offset.into(), range.into());
    WaveliftCommand { struct_size: 0, action, first_module, module_count, indirect, count, offset, range }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_commands_get(
    commands: *const WaveliftCommands,
    index: u32,
    out: *mut WaveliftCommand,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe { fill(out, describe(pick(&borrow(commands, "commands")?.0, index, "command")?)) })
}

/// Fills in a command's own words, in a copy of the `word_count` words of push constants that the plan of one of its
/// shaders gave.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavelift_commands_fill(
    commands: *const WaveliftCommands,
    index: u32,
    shader: *const WaveliftShader,
    push_constants: *mut u32,
    word_count: usize,
) -> WaveliftStatus {
    // SAFETY: the caller keeps the header's rules.
    guard(|| unsafe {
        let (command, shader) = (pick(&borrow(commands, "commands")?.0, index, "command")?, borrow(shader, "shader")?);
        if word_count != shader.0.interface().push_constants.len() / 4 {
            return Err(Failure::invalid(format!("the shader does not have {word_count} words of push constants")));
        } else if word_count > 0 {
            command.fill(
                shader.0.interface(),
                slice::from_raw_parts_mut(
                    borrow_mut(push_constants, "push_constants").map(|_| push_constants)?,
                    word_count,
                ),
            );
        }
        Ok(())
    })
}
