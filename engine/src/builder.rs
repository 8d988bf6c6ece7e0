//! Lays stages out as a rack, at any nesting depth, without recursion.

use crate::node::{BranchStart, Node};
use crate::{Branch, Format, Panel, Rack, Stage, Tail};

/// A chain that is being filled.
struct Chain {
    so_far: Branch,
    /// The latency before its first stage.
    upstream: usize,
    last: Option<usize>,
}

impl Chain {
    fn new(output: Format, upstream: usize) -> Self {
        Self {
            so_far: Branch {
                output,
                latency: 0,
                tail: None,
            },
            upstream,
            last: None,
        }
    }
}

/// A container that has yet to be closed.
struct Open {
    node: usize,
    stage: usize,
    outer: Chain,
    starts: Vec<BranchStart>,
    branches: Vec<Branch>,
}

/// Collects stages in the order that audio meets them.
///
/// A container is written as [`open`](Self::open), then [`branch`](Self::branch) and its stages
/// for each branch, then [`close`](Self::close).
pub struct RackBuilder {
    input: Format,
    nodes: Vec<Option<Node>>,
    panels: Vec<Panel>,
    chain: Chain,
    open: Vec<Open>,
    bypass_on_fault: bool,
    keep_whole: bool,
    rehearsing: bool,
    /// Each node that can hide a tail, and for how many frames of the input.
    hiding: Vec<(usize, u64)>,
    /// The second of the stream at which the next stage's automation starts.
    epoch: f64,
    least_frames: u64,
    plays_on: bool,
}

impl Rack {
    /// Starts an empty rack for input of this format. Panics if any of its fields is 0.
    pub fn builder(input: Format) -> RackBuilder {
        RackBuilder::new(input)
    }
}

impl RackBuilder {
    fn new(input: Format) -> Self {
        assert_usable(input);
        let chain = Chain::new(input, 0);
        Self {
            input,
            nodes: Vec::new(),
            panels: Vec::new(),
            chain,
            open: Vec::new(),
            bypass_on_fault: false,
            keep_whole: false,
            rehearsing: false,
            hiding: Vec::new(),
            epoch: 0.0,
            least_frames: 0,
            plays_on: false,
        }
    }

    /// A builder that stands where this one does, but drops each stage that it is given. It shows
    /// whether a large rack can be built, without holding its memory, and cannot build it.
    #[doc(hidden)]
    pub fn rehearsal(&self) -> Self {
        Self {
            chain: Chain::new(self.format(), self.latency()),
            rehearsing: true,
            ..Self::new(self.input)
        }
    }

    /// The format that the next stage will see.
    pub fn format(&self) -> Format {
        self.chain.so_far.output
    }

    /// The latency before the next stage, in its frames.
    pub fn latency(&self) -> usize {
        self.chain.upstream + self.chain.so_far.latency
    }

    /// Lets a faulted stage pass its input on instead of falling silent. Silence is the default,
    /// since bypassing a failed crossover or limiter could destroy a loudspeaker.
    pub fn bypass_on_fault(&mut self, bypass: bool) {
        self.bypass_on_fault = bypass;
    }

    /// Declares that one stage listens to another, as a side-chain does, so that
    /// [`Rack::into_pipeline`] must not part them.
    pub fn keep_whole(&mut self) {
        self.keep_whole = true;
    }

    /// Declares that the next stage or container can hold sound back for this long and then let it
    /// through again, as a tremolo does. Silence after it is then no sign that a tail has ended.
    #[doc(hidden)]
    pub fn may_hide_tail(&mut self, seconds: f64) {
        let frames = (seconds * f64::from(self.input.rate)).ceil() as u64;
        self.hiding.push((self.nodes.len(), frames));
    }

    /// Starts the automation of the stages that are pushed or closed from now on at this second.
    #[doc(hidden)]
    pub fn count_time_from(&mut self, seconds: f64) {
        self.epoch = seconds;
    }

    /// Declares that the last stage has audio of its own to play until this frame, at its rate, or
    /// with `u64::MAX` for ever.
    #[doc(hidden)]
    pub fn play_until(&mut self, frame: u64) {
        let factor = self.format().rate / self.input.rate;
        match frame {
            u64::MAX => self.plays_on = true,
            _ => self.least_frames = self.least_frames.max(frame.div_ceil(factor.into())),
        }
    }

    /// Appends a stage, and gives the index of its first panel.
    pub fn push(&mut self, stage: Stage) -> usize {
        let index = self.panels.len();
        self.nodes.push(None);
        self.panels.extend_from_slice(&stage.panels);
        self.place(self.nodes.len() - 1, index, stage, Vec::new());
        index
    }

    /// Begins a container, and gives the index of its panel.
    pub fn open(&mut self) -> usize {
        let (node, stage) = (self.nodes.len(), self.panels.len());
        self.nodes.push(None);
        self.panels.push(Panel::new(""));
        let inner = Chain::new(self.format(), self.latency());
        let outer = std::mem::replace(&mut self.chain, inner);
        self.open.push(Open {
            node,
            stage,
            outer,
            starts: Vec::new(),
            branches: Vec::new(),
        });
        stage
    }

    /// Begins the open container's next branch, which takes blocks of this format.
    ///
    /// Panics if no container is open, or if the rate is not a multiple of the container's.
    pub fn branch(&mut self, format: Format) {
        self.branch_after(format, 0);
    }

    /// Begins a [`branch`](Self::branch) that the container feeds `latency` of its own frames late,
    /// so that automation and side-chains inside it stay in step with the audio.
    pub fn branch_after(&mut self, format: Format, latency: usize) {
        assert_usable(format);
        self.end_branch();
        let open = self.open.last_mut().expect("no container is open");
        let outer = &open.outer.so_far;
        assert!(
            format.rate.is_multiple_of(outer.output.rate),
            "a branch runs at a multiple of its container's rate"
        );
        let factor = (format.rate / outer.output.rate) as usize;
        self.chain = Chain::new(
            format,
            (open.outer.upstream + outer.latency + latency) * factor,
        );
        open.starts.push(BranchStart {
            offset: self.nodes.len() - open.node,
            format,
        });
    }

    /// Ends the open container. `make` gives its stage, now that the branches are known.
    ///
    /// Panics if no container is open. After an error the builder is of no further use.
    pub fn close<E>(&mut self, make: impl FnOnce(&[Branch]) -> Result<Stage, E>) -> Result<(), E> {
        self.end_branch();
        let open = self.open.pop().expect("no container is open");
        let stage = make(&open.branches)?;
        assert!(!stage.fused, "a fused stage cannot have branches");
        self.chain = open.outer;
        self.panels[open.stage] = stage.panels[0].clone();
        self.place(open.node, open.stage, stage, open.starts);
        Ok(())
    }

    /// The rack, ready to run. Panics if a container is still open.
    pub fn build(self) -> Rack {
        assert!(self.open.is_empty(), "a container is still open");
        let rings = |node: &Option<Node>| node.as_ref().is_some_and(|node| node.tail.is_some());
        let first_to_ring = self.nodes.iter().position(rings).unwrap_or(usize::MAX);
        let hiding = self.hiding.iter().filter(|(at, _)| *at >= first_to_ring);
        // Envelopes recover, and ramps run out, side by side.
        let hidden = hiding.map(|(_, frames)| *frames).max().unwrap_or(0);
        let nodes = self
            .nodes
            .into_iter()
            .map(|node| node.expect("a container failed to close"));
        let mut rack = Rack::assemble(
            self.input,
            nodes.collect(),
            self.panels.into(),
            self.bypass_on_fault,
        );
        rack.keep_whole = self.keep_whole;
        (rack.least_frames, rack.plays_on) = (self.least_frames, self.plays_on);
        rack.tail = rack.tail.map(|tail| tail.hidden_for(hidden));
        rack
    }

    fn place(&mut self, at: usize, index: usize, stage: Stage, starts: Vec<BranchStart>) {
        let epoch = (self.epoch * f64::from(self.format().rate)).round() as i64;
        let mut node = Node::new(
            stage,
            self.format(),
            epoch + self.latency() as i64,
            index,
            starts.into(),
        );
        node.descendants = self.nodes.len() - at - 1;
        node.next = node.descendants as isize + 1;
        let so_far = &mut self.chain.so_far;
        so_far.output = node.output();
        assert_usable(so_far.output);
        so_far.latency += node.latency;
        so_far.tail = Tail::in_series(so_far.tail, node.tail);
        self.chain.last = Some(at);
        self.nodes[at] = (!self.rehearsing).then_some(node);
    }

    /// Points the last stage of the current branch back at its container.
    fn end_branch(&mut self) {
        let open = self.open.last_mut().expect("no container is open");
        let Some(start) = open.starts.last_mut() else {
            assert!(
                self.chain.last.is_none(),
                "a container's stages belong in a branch"
            );
            return;
        };
        match self
            .chain
            .last
            .and_then(|last| Some((last, self.nodes[last].as_mut()?)))
        {
            Some((last, node)) => node.next = open.node as isize - last as isize,
            None => start.offset = 0,
        }
        open.branches.push(self.chain.so_far);
    }
}

fn assert_usable(format: Format) {
    assert!(
        format.rate > 0 && format.channels > 0 && format.block > 0,
        "a format has no field that is 0"
    );
}
