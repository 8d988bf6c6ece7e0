use std::any::Any;
use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use baton_engine::{
    Automation, Block, Branch, Cause, Controls, Cost, Effect, Error, Fault, FixedDelay, Format,
    Handle, HandleError, Outlet, Panel, Param, Port, Rack, RackBuilder, Source, Stage, State, Tail,
    Waveform,
};

use super::{Data, Plain};

implements! {
    Automation, HandleError, Panel, Param => [Data];
    Cause, Cost, Fault => [Data + Eq];
    Branch, Error, Format, Tail, Waveform => [Data + Eq + Copy];
    Tail => [Default];
    Cause, Error, Fault, HandleError => [Display + std::error::Error];
    Block, Controls, FixedDelay, Outlet, Port, Outlet<Count>, Port<Count> => [Plain];
    Handle, Rack, RackBuilder, Source, Stage => [Send + Unpin];
    Handle => [std::panic::UnwindSafe];
    () => [State];
}

fields! {
    Branch { output: Format, latency: usize, tail: Option<Tail> }
    Cost { stages: Range<usize>, time: Duration }
    Fault { stage: usize, name: Arc<str>, cause: Cause }
    Format { rate: u32, channels: usize, block: usize }
    Panel { name: Arc<str>, label: Option<Arc<str>>, params: Vec<Param>, bypassed: bool }
    Param { name: &'static str, value: f64, min: f64, max: f64 }
    Tail { gap: u64, length: Option<u64> }
}

typed! {
    Automation::Breakpoints => fn(Arc<[(f64, f64)]>) -> Automation;
    |waveform, rate_hz, low, high, phase| Automation::Lfo { waveform, rate_hz, low, high, phase }
        => fn(Waveform, f64, f64, f64, f64) -> Automation;
    Automation::bounds => fn(&Automation) -> (f64, f64);
    Waveform::Sine, Waveform::Triangle, Waveform::Square => Waveform;

    Block::new => fn(Format) -> Block;
    Block::channel_count, Block::frames => fn(&Block) -> usize;
    Block::position => fn(&Block) -> u64;
    Block::channel => fn(&Block, usize) -> &[f32];
    Block::channel_mut => fn(&mut Block, usize) -> &mut [f32];
    |block| Box::new(block.channels())
        => fn(&Block) -> Box<dyn Iterator<Item = &[f32]> + Send + Sync + '_>;
    |block| Box::new(block.channels_mut())
        => fn(&mut Block) -> Box<dyn Iterator<Item = &mut [f32]> + Send + Sync + '_>;
    |block| { let (channels, scratch) = block.with_scratch(); (channels.collect(), scratch) }
        => fn(&mut Block) -> (Vec<&mut [f32]>, &mut [f64]);
    Block::silence => fn(&mut Block);
    Block::set_channel_count => fn(&mut Block, usize);
    Block::set_span => fn(&mut Block, u64, usize);

    Cause::Error => fn(Error) -> Cause;
    Cause::NonFinite => Cause;
    Cause::Panic => fn(Arc<str>) -> Cause;
    Error::new => fn(&'static str) -> Error;
    const { Error::new("") } => Error;

    Controls::at => fn(&Controls, usize, u64) -> f64;
    Controls::steady => fn(&Controls, usize, &Block) -> Option<f64>;

    <dyn Effect>::process => fn(&mut (dyn Effect + 'static), &mut Block) -> Result<(), Error>;
    Invert::set => fn(&mut Invert, usize, f64);
    Invert::reset => fn(&mut Invert);
    Invert::latency => fn(&Invert) -> usize;
    Invert::tail => fn(&Invert) -> Option<Tail>;
    Invert::output_channels => fn(&Invert) -> Option<usize>;
    Invert::adopt => fn(&mut Invert, usize, &mut dyn Effect, usize) -> bool;
    |effect| effect => fn(Box<dyn Effect>) -> Box<dyn Any + Send>;
    Count::reset => fn(&mut Count);
    |state| state => fn(Box<dyn State>) -> Box<dyn Any + Send>;

    FixedDelay::new => fn(Format, usize) -> FixedDelay;
    FixedDelay::bytes => fn(Format, usize) -> usize;
    FixedDelay::push => fn(&mut FixedDelay, &Block);
    FixedDelay::channel => fn(&FixedDelay, usize) -> &[f32];
    FixedDelay::reset => fn(&mut FixedDelay);

    Format::new => fn(u32, usize) -> Format;
    Format::with_block, Format::with_channels => fn(Format, usize) -> Format;
    Format::oversampled => fn(Format, u32) -> Format;
    const { Format::new(1, 1).with_block(1).with_channels(1).oversampled(1) } => Format;

    Handle::set => fn(&mut Handle, &str, &str, f64) -> Result<(), HandleError>;
    Handle::bypass => fn(&mut Handle, &str, bool) -> Result<(), HandleError>;
    HandleError::UnknownLabel, HandleError::UnknownParam, HandleError::Full => HandleError;
    |min, max| HandleError::OutOfRange { min, max } => fn(f64, f64) -> HandleError;

    Panel::new => fn(&str) -> Panel;
    Panel::labelled => fn(Panel, &str) -> Panel;
    Panel::with => fn(Panel, Param) -> Panel;
    Panel::find => fn(&Panel, &str) -> Option<usize>;
    Param::new => fn(&'static str, f64, f64, f64) -> Param;
    Param::mix => fn(f64) -> Param;
    Param::logarithmic => fn(Param) -> Param;
    Param::automated => fn(Param, Automation) -> Param;

    Rack::builder => fn(Format) -> RackBuilder;
    Rack::process => fn(&mut Rack, &[Vec<f32>], &mut [[f32; 4]]);
    Rack::process_interleaved => fn(&mut Rack, &[f32], &mut [f32]);
    Rack::process_with
        => fn(&mut Rack, usize, Box<dyn FnMut(usize, &mut Block)>, Box<dyn FnMut(usize, &Block)>);
    Rack::set => fn(&mut Rack, usize, usize, f64);
    Rack::bypass => fn(&mut Rack, usize, bool);
    Rack::adopt => fn(&mut Rack, &mut Rack, &[(usize, usize)]) -> usize;
    Rack::reset, Rack::measure_costs => fn(&mut Rack);
    Rack::take_costs => fn(&mut Rack) -> Vec<Cost>;
    Rack::take_fault => fn(&mut Rack) -> Option<Fault>;
    Rack::handle => fn(&mut Rack) -> Handle;
    Rack::into_pipeline => fn(Rack, usize) -> Vec<Rack>;
    Rack::non_finite_inputs, Rack::position => fn(&Rack) -> u64;
    Rack::panels => fn(&Rack) -> &[Panel];
    Rack::shape => fn(&Rack, usize) -> Option<(Format, Branch)>;
    Rack::is_empty => fn(&Rack) -> bool;
    Rack::input_format, Rack::output_format => fn(&Rack) -> Format;
    Rack::tail => fn(&Rack) -> Option<Tail>;
    Rack::latency, Rack::coroutines, Rack::coroutine_bytes, Rack::engine_bytes => fn(&Rack) -> usize;

    RackBuilder::format => fn(&RackBuilder) -> Format;
    RackBuilder::latency => fn(&RackBuilder) -> usize;
    RackBuilder::bypass_on_fault => fn(&mut RackBuilder, bool);
    RackBuilder::keep_whole => fn(&mut RackBuilder);
    RackBuilder::push => fn(&mut RackBuilder, Stage) -> usize;
    RackBuilder::open => fn(&mut RackBuilder) -> usize;
    RackBuilder::branch => fn(&mut RackBuilder, Format);
    RackBuilder::branch_after => fn(&mut RackBuilder, Format, usize);
    RackBuilder::close::<u8>
        => fn(&mut RackBuilder, Box<dyn FnOnce(&[Branch]) -> Result<Stage, u8>>) -> Result<(), u8>;
    RackBuilder::build => fn(RackBuilder) -> Rack;

    Source::format => fn(&Source) -> Format;
    Source::pull => fn(&mut Source, usize) -> Result<Option<&Block>, Cause>;

    Stage::effect::<Invert> => fn(Invert) -> Stage;
    Stage::fused::<Invert> => fn(Invert, Vec<Panel>) -> Stage;
    Stage::with_panel => fn(Stage, Panel) -> Stage;
    Stage::with_latency, Stage::with_output_channels => fn(Stage, usize) -> Stage;
    Stage::with_tail => fn(Stage, Option<Tail>) -> Stage;

    Tail::finite => fn(u64, u64) -> Tail;
    Tail::endless => fn(u64) -> Tail;
    const { Tail::finite(0, 0) }, const { Tail::endless(0) } => Tail;
    Tail::in_series, Tail::in_parallel => fn(Option<Tail>, Option<Tail>) -> Option<Tail>;
}

/// It has only the required method, and is neither `Debug` nor `Sync`.
struct Invert(std::marker::PhantomData<std::cell::Cell<()>>);

impl Effect for Invert {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        block.channels_mut().flatten().for_each(|x| *x = -*x);
        Ok(())
    }
}

struct Count(f32);

impl State for Count {}

/// It takes its parameters by their places in the panel.
struct Line([f32; 2]);

impl Effect for Line {
    fn process(&mut self, block: &mut Block) -> Result<(), Error> {
        let [slope, offset] = self.0;
        let samples = block.channels_mut().flatten();
        samples.for_each(|x| *x = slope * *x + offset);
        Ok(())
    }

    fn set(&mut self, param: usize, value: f64) {
        self.0[param] = value as f32;
    }
}

#[test]
fn effects_and_coroutines_written_for_the_release_run() {
    let format = Format::new(48_000, 1);
    assert_eq!(format.block, 1024);
    let twice = Stage::coroutine(Count(0.5), |mut port: Port<Count>| async move {
        let mut block: Block = port.receive().await;
        loop {
            block = port.branch(0, block).await;
            block = port.branch(0, block).await;
            block.channel_mut(0)[0] += port.with(|count, _: &Controls| count.0).await;
            block = port.pass(block).await;
        }
    });
    let panel = Panel::new("line")
        .with(Param::new("slope", 2.0, 0.0, 9.0))
        .with(Param::new("offset", 1.0, 0.0, 9.0));
    let mut builder = Rack::builder(format);
    builder.push(Stage::effect(Invert(Default::default())));
    builder.open();
    builder.branch(format);
    builder.push(Stage::effect(Line([0.0; 2])).with_panel(panel));
    builder.close(|_| Ok::<_, ()>(twice)).unwrap();
    let mut output = [0.0];
    builder.build().process_interleaved(&[3.0], &mut output);
    assert_eq!(output, [-8.5]);
}

#[test]
fn a_generator_written_for_the_release_runs() {
    let once = |mut outlet: Outlet<Count>| async move {
        let mut block: Block = outlet.receive().await;
        block.channel_mut(0)[0] = outlet.with(|count| count.0).await;
        Ok(outlet.emit(block).await)
    };
    let mut source = Source::new(Format::new(48_000, 1), Count(0.5), once);
    assert_eq!(source.pull(1).unwrap().unwrap().channel(0), [0.5]);
    assert!(source.pull(1).unwrap().is_none());
}
